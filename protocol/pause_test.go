package protocol

import (
	"context"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/internal/luatest"
)

// onTenureAndRedis runs a test with a way to connect to Tenure, and again with one to Redis if there is one.
func onTenureAndRedis(t *testing.T, test func(t *testing.T, dial func() *testClient)) {
	t.Helper()
	t.Run("Tenure", func(t *testing.T) {
		node := newFakeNode()
		node.driver.Runner = runner{luatest.NewEngine()}
		server := start(t, Config{}, node)
		test(t, func() *testClient { return server.dial(t) })
	})
	t.Run("Redis", func(t *testing.T) {
		path := startRedis(t)
		test(t, func() *testClient { return dialRedis(t, path) })
	})
}

func TestAPauseOfWritesHoldsEachClientAtItsFirstWrite(t *testing.T) {
	onTenureAndRedis(t, func(t *testing.T, dial func() *testClient) { //nolint:thelper // the body of a subtest
		admin := dial()
		for _, c := range []struct{ prepared, pipeline, before, after string }{
			{"", "GET k;SET k 1;GET k", "$-1", "+OK;$1 1"},
			{"", "SET;NOPE x;EVAL_RO return(1) 0;EVAL return(2) 0", "-ERR wrong number of arguments for 'set' command;" +
				"-ERR unknown command 'NOPE', with args beginning with: 'x' ;:1", ":2"},
			{"", "SCRIPT LOAD return(1);PUBLISH c m", "$40 930269f31393d0be681588b6ab08dccee7d6bb67", ":0"},
			{"", "MULTI;GET none;EXEC;MULTI;INCR n;EXEC", "+OK;+QUEUED;*1 $-1;+OK", "+QUEUED;*1 :1"},
			{"MULTI;INCR m", "EXEC", "", "*1 :1"},
			{"RPUSH l a", "LLEN l;BLPOP l 0", ":1", "*2 $1 l $1 a"},
		} {
			split := func(list string) []string { return strings.FieldsFunc(list, func(r rune) bool { return r == ';' }) }
			client := dial()
			id := client.id()
			for _, line := range split(c.prepared) {
				client.do(line)
			}
			admin.converse("CLIENT PAUSE 3600000 WRITE", ok)
			client.send(strings.ReplaceAll(c.pipeline, ";", "\n") + "\n")
			client.expect(split(c.before)...)
			admin.awaitBlocked(t, id)
			wantFields(t, admin, "clients", "blocked_clients:1")
			admin.converse("CLIENT UNPAUSE", ok)
			client.expect(split(c.after)...)
		}
	})
}

func TestAHeldCommandDoesNotRunForAClientThatIsGone(t *testing.T) {
	onTenureAndRedis(t, func(t *testing.T, dial func() *testClient) { //nolint:thelper // the body of a subtest
		admin, leaving, killed := dial(), dial(), dial()
		leavingID, killedID := leaving.id(), killed.id()
		admin.converse("CLIENT PAUSE 3600000 WRITE", ok)
		leaving.send("SET a 1\n")
		killed.send("SET b 1\n")
		admin.awaitBlocked(t, leavingID)
		admin.awaitBlocked(t, killedID)
		leaving.Close()
		admin.converse("CLIENT UNBLOCK "+killedID, ":0", "CLIENT KILL ID "+killedID, ":1")
		eventually(t, "both are gone", func() bool { return strings.Contains(admin.do("INFO clients"), " connected_clients:1 ") })
		admin.converse("CLIENT UNPAUSE", ok, "EXISTS a b", ":0")
	})
}

func TestAPauseEndsByItself(t *testing.T) {
	onTenureAndRedis(t, func(_ *testing.T, dial func() *testClient) {
		dial().converse("CLIENT PAUSE 5", ok, "SET k v", ok)
	})
}

func TestPausesCombineAndAllHoldsEverything(t *testing.T) {
	node := newFakeNode()
	server := start(t, Config{}, node)
	c, subscriber := server.dial(t), server.dial(t)
	subscriber.do("SUBSCRIBE c")
	c.converse("CLIENT PAUSE 3600000 WRITE", ok)
	wantFields(t, c, "clients", "paused_actions:write")
	first := server.pauser.current.Load()
	c.converse("MULTI", ok, "CLIENT PAUSE 1 ALL", "+QUEUED", "CLIENT PAUSE 1 WRITE", "+QUEUED", "EXEC", "*2 +OK +OK")
	server.pauser.end(first) // as its timer would, if it had fired just before
	combined := server.pauser.current.Load()
	if combined == nil || !combined.all || !combined.until.Equal(first.until) {
		t.Fatalf("%+v and a short pause of all gave %+v", first, combined)
	}

	c.send("CLIENT UNPAUSE\n")
	subscriber.send("PING\n")
	eventually(t, "both are held", func() bool { return server.pauser.waiting.Load() == 2 })
	node.drive(func(d *fsmtest.Driver) {
		publish, _ := command.Parse([]string{"PUBLISH", "c", "m"}) // on another node
		d.Run(publish)
		node.subscribers.Deliver(d.Messages)
	})
	subscriber.expect("*3 $7 message $1 c $1 m")
	server.pauser.end(combined)
	c.expect(ok)
	subscriber.expect("*2 $4 pong $0 ")
	if got := node.requests(); got != "hold true, hold true, hold true, hold false" {
		t.Errorf("the node was asked %q", got)
	}
}

func TestShutdownRefusesAHeldCommand(t *testing.T) {
	node := newFakeNode()
	server := start(t, Config{}, node)
	c := server.dial(t)
	c.converse("CLIENT PAUSE 3600000", ok)
	c.send("SET k v\nPING\n")
	eventually(t, "the client is held", func() bool { return server.pauser.waiting.Load() == 1 })
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if err := server.Shutdown(ctx); err != nil || node.pipelines() != nil {
		t.Errorf("got %v, and the node ran %q", err, node.pipelines())
	}
	c.expect("-" + errStillPaused.Error())
	c.expectEnd()
}
