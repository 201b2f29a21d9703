package protocol

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenuredb/tenure/fsm/command"
)

const (
	ok, queued = "+OK", "+QUEUED"
	execAbort  = "-EXECABORT Transaction discarded because of previous errors."
)

func TestTransactions(t *testing.T) {
	const execArity = "-EXECABORT Transaction discarded because of: wrong number of arguments for 'exec' command"
	checkDialogues(t, map[string]dialogue{
		"out of place": {
			"EXEC", "-ERR EXEC without MULTI", "DISCARD", "-ERR DISCARD without MULTI", "UNWATCH", ok, "MULTI", ok,
			"MULTI", "-ERR MULTI calls can not be nested", "WATCH a", "-ERR WATCH inside MULTI is not allowed",
			"INCR a", queued, "EXEC", "*1 :1",
		},
		"empty": {"MULTI", ok, "EXEC", "*0"},
		"an error while running stops nothing": {
			"MULTI", ok, "SET a x", queued, "INCR a", queued, "PING", queued, "GET a", queued,
			"EXEC", "*4 +OK -ERR value is not an integer or out of range +PONG $1 x",
		},
		"an error while queueing stops all": {
			"MULTI", ok, "SET a 1", queued, "NOPE", "-ERR unknown command 'NOPE'", "SET b 1", queued, "EXEC", execAbort, "DBSIZE", ":0",
			"MULTI", ok, "WATCH", "-ERR wrong number of arguments for 'watch' command", "EXEC", execAbort,
			"MULTI", ok, "SAVE", "-ERR Command not allowed inside a transaction", "EXEC", execAbort,
		},
		"a malformed EXEC": {"MULTI", ok, "EXEC x", execArity, "EXEC", "-ERR EXEC without MULTI", "exec x", execArity},
		"DISCARD":          {"MULTI", ok, "SET a 1", queued, "DISCARD", ok, "GET a", "$-1"},
		"RESET":            {"MULTI", ok, "SET a 1", queued, "RESET", "+RESET", "GET a", "$-1"},
		"the connection's own commands": {
			"MULTI", ok, "CLIENT SETNAME n", queued, "INCR a", queued, "CONFIG GET databases", queued, "UNWATCH", queued,
			"CONFIG SET x y", queued, "CONFIG GET notify-keyspace-events", queued, "CLIENT GETNAME", queued,
			"EXEC", "*7 +OK :1 *2 $9 databases $2 16 +OK -ERR Unknown option or number of arguments for CONFIG SET - 'x' " +
				"*2 $22 notify-keyspace-events $0  $1 n",
		},
		"SELECT": {
			"MULTI", ok, "SET a 0", queued, "SELECT 1", queued, "SET a 1", queued, "SELECT 16", queued,
			"EXEC", "*4 +OK +OK +OK -ERR DB index is out of range", "GET a", "$1 1", "SELECT 0", ok, "GET a", "$1 0",
		},
		"nothing blocks": {"MULTI", ok, "BLPOP a 0", queued, "EXEC", "*1 *-1"},
		"a broken watch": {
			"WATCH a", ok, "SET a 0", ok, "MULTI", ok, "UNWATCH", queued, "SELECT 1", queued, "CLIENT SETNAME n", queued, "EXEC", "*-1",
			"GET a", "$1 0", "CLIENT GETNAME", "$-1", "MULTI", ok, "EXEC", "*0",
		},
		"what ends a watch": {
			"WATCH a", ok, "MULTI", ok, "INCR a", queued, "EXEC", "*1 :1", "MULTI", ok, "EXEC", "*0",
			"WATCH a", ok, "INCR a", ":2", "UNWATCH", ok, "WATCH b", ok, "MULTI", ok, "EXEC", "*0",
			"WATCH a", ok, "INCR a", ":3", "MULTI", ok, "DISCARD", ok, "MULTI", ok, "EXEC", "*0",
			"WATCH a", ok, "INCR a", ":4", "MULTI", ok, "X", "-ERR unknown command 'X'", "EXEC", execAbort, "MULTI", ok, "EXEC", "*0",
			"WATCH a", ok, "INCR a", ":5", "EXEC x", execArity, "MULTI", ok, "EXEC", "*0",
			"WATCH a", ok, "INCR a", ":6", "RESET", "+RESET", "MULTI", ok, "EXEC", "*0",
		},
		"what does not": {
			"WATCH a", ok, "INCR a", ":1", "EXEC", "-ERR EXEC without MULTI", "DISCARD", "-ERR DISCARD without MULTI",
			"SELECT 1", ok, "MULTI", ok, "EXEC", "*-1",
		},
	})
}

func TestPipelineOfTransactionsReachesTheNodeWhole(t *testing.T) {
	for _, atMost := range []int{0, 1} {
		node := newFakeNode()
		node.atMost = atMost
		c := start(t, Config{}, node).dial(t)
		c.send("INCR n\nMULTI\nINCR n\nGET n\nEXEC\nMULTI\nINCR n\nEXEC\nGET n\nMULTI\nINCR n\n")
		c.expect(":1", ok, queued, queued, "*2 :2 $1 2", ok, queued, "*1 :3", "$1 3", ok, queued)
		if got, want := node.pipelines()[0], "INCR n; EXEC; EXEC; GET n"; got != want {
			t.Errorf("the node was given %q, want %q", got, want)
		}
		c.converse("GET n", queued, "EXEC", "*2 :4 $1 4")
	}
}

func TestQueueIsBounded(t *testing.T) {
	c := start(t, Config{Limits: command.Limits{Command: 20, Args: 6}}, newFakeNode()).dial(t)
	c.converse(
		"MULTI", ok, "SET a 123456", queued, "SET b 123456", queued, "EXEC", "*2 +OK +OK",
		"MULTI", ok, "SET a 654321", queued, "SET b 7654321", "-ERR a transaction may have at most 20 bytes (--max-command-size)",
		"SET c 1", queued, "EXEC", execAbort,
		"MULTI", ok, "DEL a b c d e", queued, "PING", "-ERR a transaction may have at most 6 arguments (--max-args)", "EXEC", execAbort,
		"MGET a c", "*2 $6 123456 $-1",
	)
}

func TestOnlyAWatcherUnwatches(t *testing.T) {
	node := newFakeNode()
	server := start(t, Config{}, node)
	c := server.dial(t)
	c.converse("UNWATCH", ok, "MULTI", ok, "DISCARD", ok, "RESET", "+RESET", "WATCH a", ok, "MULTI", ok, "EXEC", "*0", "UNWATCH", ok)
	c.Close()
	eventually(t, "the connection ends", func() bool { return server.clients.count().clients == 0 })
	if diff := cmp.Diff([]string{"WATCH a", "EXEC"}, node.pipelines()); diff != "" {
		t.Error(diff)
	}
}

func TestWatchesWhileTheClusterIsDown(t *testing.T) {
	oldWatches := "-" + errOldWatches.Error()
	for name, tc := range map[string]struct {
		code          string
		during, after []string
	}{
		"WATCH is refused": {"CLUSTERDOWN", []string{"WATCH b", clusterDown}, []string{"MULTI", ok, "EXEC", "*-1"}},
		"EXEC is refused, so the watch stays": {
			"CLUSTERDOWN", []string{"MULTI", ok, "EXEC", clusterDown}, []string{"INCR a", ":1", "MULTI", ok, "EXEC", "*-1"},
		},
		"UNWATCH is late for EXEC": {
			"CLUSTERDOWN", []string{"UNWATCH", ok, "MULTI", ok, "EXEC", oldWatches}, []string{"INCR a", ":1", "MULTI", ok, "EXEC", "*0"},
		},
		"UNWATCH is late for WATCH": {
			"CLUSTERDOWN", []string{"MULTI", ok, "DISCARD", ok}, []string{"INCR a", ":1", "WATCH b", ok, "MULTI", ok, "EXEC", "*0"},
		},
		"WATCH is uncertain": {"UNCERTAIN", []string{"WATCH b", uncertain}, []string{"WATCH c", ok, "MULTI", ok, "EXEC", "*-1"}},
		"an uncertain WATCH is ended": {
			"UNCERTAIN", []string{"UNWATCH", ok, "WATCH b", oldWatches}, []string{"UNWATCH", ok, "INCR a", ":1", "MULTI", ok, "EXEC", "*0"},
		},
		"EXEC is uncertain": {
			"UNCERTAIN", []string{"MULTI", ok, "SELECT 1", queued, "EXEC", uncertain}, []string{"INCR a", ":1", "MULTI", ok, "EXEC", "*0"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			node := newFakeNode()
			c := start(t, Config{}, node).dial(t)
			c.converse("WATCH a", ok)
			node.failWith(tc.code)
			c.converse(tc.during...)
			node.failWith("")
			c.converse(tc.after...)
			c.converse("INCR b", ":1", "MULTI", ok, "EXEC", "*0") // no watch is left
		})
	}
}

func TestWatchesEndAfterTheirClientHasLeft(t *testing.T) {
	node := newFakeNode()
	server := start(t, Config{}, node)
	leave := func() {
		node.failWith("")
		c := server.dial(t)
		c.converse("WATCH a", ok)
		node.failWith("CLUSTERDOWN")
		before := len(node.pipelines())
		c.Close()
		eventually(t, "it has tried again", func() bool {
			return slices.Contains(node.pipelines()[before:], "UNWATCH") && len(node.pipelines()) >= before+2
		})
	}
	leave()
	node.failWith("")
	eventually(t, "it has succeeded", func() bool { return server.clients.count().clients == 0 })
	leave() // and this one must not keep the server from stopping
}

func TestLargeTransactionSpansReads(t *testing.T) {
	const commands = 5000
	c := start(t, Config{}, newFakeNode()).dial(t)
	c.send("MULTI\n" + strings.Repeat("APPEND a 0123456789\n", commands) + "EXEC\nSTRLEN a\n")
	c.expect(ok)
	c.expect(slices.Repeat([]string{queued}, commands)...)
	if got := flat(c.read()); !strings.HasPrefix(got, "*5000 :10 :20 ") {
		t.Errorf("EXEC answered %.80s", got)
	}
	c.expect(":50000")
}
