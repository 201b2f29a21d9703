package protocol

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/reply"
)

func TestClientReply(t *testing.T) {
	playLikeRedis(t, map[string]scene{
		"OFF": {
			"a CLIENT REPLY OFF; INCR n; NOPE; CLIENT REPLY SKIP; PING; PING; MULTI; INCR n; CLIENT ID; EXEC; CLIENT REPLY ON; GET n", "+OK; 2",
			"a CLIENT REPLY OFF; SUBSCRIBE c; RESET", ">3 subscribe c :1; +RESET",
		},
		"SKIP": {
			"a INCR n; CLIENT REPLY SKIP; INCR n; INCR n", ":1; :3",
			"a CLIENT REPLY SKIP; CLIENT REPLY SKIP; PING 1; PING 2", "2",
			"a CLIENT REPLY SKIP; CLIENT REPLY ON; CLIENT REPLY SKIP; NOPE; PING 1", "+OK; 1",
			"a CLIENT REPLY SKIP; MULTI; PING; EXEC", "+QUEUED; *1 +PONG",
			"a CLIENT REPLY SKIP; RESET; PING 1", "1",
		},
		"invalidations pass": {
			"a CLIENT TRACKING ON; CLIENT REPLY OFF; GET k; SET k 1; CLIENT REPLY ON", "+OK; " + evict("k") + "; +OK",
		},
	})
	playScenes(t, map[string]scene{"in a transaction": {
		"a MULTI; CLIENT REPLY OFF; EXEC",
		"+OK; -ERR Command not allowed inside a transaction; -EXECABORT Transaction discarded because of previous errors.",
	}})
}

// fieldsOf returns what CLIENT LIST says about one connection.
func (c *testClient) fieldsOf(id string) map[string]string {
	c.tb.Helper()
	fields := map[string]string{}
	for _, field := range strings.Fields(c.do("CLIENT LIST ID " + id))[1:] {
		name, value, _ := strings.Cut(field, "=")
		fields[name] = value
	}
	return fields
}

func (c *testClient) id() string { return c.do("CLIENT ID")[1:] }

func (c *testClient) awaitBlocked(t *testing.T, id string) {
	t.Helper()
	eventually(t, "the client is blocked", func() bool { return strings.Contains(c.fieldsOf(id)["flags"], "b") })
}

func TestClientListDescribes(t *testing.T) {
	const everything = "HELLO 3; SELECT 2; CLIENT SETNAME n; CLIENT SETINFO LIB-NAME l; CLIENT SETINFO LIB-VER 1; READONLY; " +
		"CLIENT NO-EVICT ON; CLIENT NO-TOUCH ON; CLIENT TRACKING ON BCAST; SUBSCRIBE a b; PSUBSCRIBE c; SSUBSCRIBE d"
	server := start(t, Config{}, newFakeNode())
	observer := server.dial(t)
	for pipeline, want := range map[string]string{
		"PING":                 "name= flags=N db=0 sub=0 psub=0 ssub=0 multi=-1 multi-mem=0 omem=0 cmd=ping user=default redir=-1 resp=2 lib-name=",
		everything:             "name=n flags=PtBreT db=2 sub=2 psub=1 ssub=1 redir=0 resp=3 lib-name=l lib-ver=1",
		everything + "; RESET": "name= flags=N db=0 sub=0 psub=0 ssub=0 redir=-1 resp=2 lib-name=l lib-ver=1",
		"CLIENT NO-EVICT ON; CLIENT NO-TOUCH ON; CLIENT NO-EVICT OFF": "flags=T",
	} {
		c := server.dial(t)
		id := c.id()
		c.converseUpTo(pipeline)
		got := observer.fieldsOf(id)
		for field := range strings.FieldsSeq(want + " id=" + id + " addr=" + c.NetConn().LocalAddr().String() + " laddr=" + server.addr) {
			if name, value, _ := strings.Cut(field, "="); got[name] != value {
				t.Errorf("after %s: %s=%s, want %s", pipeline, name, got[name], value)
			}
		}
	}

	c := server.dial(t)
	id := c.id()
	c.converse("MULTI", ok, "SET k v", "+QUEUED")
	if got := observer.fieldsOf(id); got["flags"] != "x" || got["multi"] != "1" || got["multi-mem"] != "5" || got["cmd"] != "set" {
		t.Errorf("in a transaction: %v", got)
	}
}

func TestClientListSelectsAndIsParsed(t *testing.T) {
	server := start(t, Config{}, newFakeNode())
	c, subscriber, gone := server.dial(t), server.dial(t), server.dial(t)
	subscriber.do("SUBSCRIBE a")
	gone.converse("QUIT", ok)
	gone.expectEnd()
	for options, want := range map[string]string{"": "1 2", "TYPE normal": "1", "TYPE pubsub": "2", "ID 2 3 1": "2 1"} {
		ids := regexp.MustCompile(`\bid=\d+`).FindAllString(c.do("CLIENT LIST "+options), -1)
		if got := strings.ReplaceAll(strings.Join(ids, " "), "id=", ""); got != want {
			t.Errorf("CLIENT LIST %s has %s, want %s", options, got, want)
		}
	}
	c.converse("CLIENT LIST ID"+strings.Repeat(" 1", maxListed+1), "-ERR CLIENT LIST takes at most 10000 IDs")

	rdb := redis.NewClient(&redis.Options{Addr: server.addr, ClientName: "me"})
	defer rdb.Close()
	if info, err := rdb.ClientInfo(t.Context()).Result(); err != nil || info.Name != "me" || info.LastCmd != "client|info" || info.Resp != 3 {
		t.Errorf("go-redis reads %+v, %v", info, err)
	}
}

func TestAgeAndIdleTime(t *testing.T) {
	server := start(t, Config{}, newFakeNode())
	c, old := server.dial(t), server.dial(t)
	id := old.id()
	aged := server.clients.find(2)
	aged.mu.Lock()
	aged.opened = aged.opened.Add(-2 * time.Hour)
	aged.profile.active += time.Hour
	aged.mu.Unlock()
	if got := c.fieldsOf(id); !strings.HasPrefix(got["age"], "72") || !strings.HasPrefix(got["idle"], "36") {
		t.Errorf("got %v", got)
	}
	old.do("PING")
	if got := c.fieldsOf(id); !strings.HasPrefix(got["age"], "72") || len(got["idle"]) > 2 {
		t.Errorf("after a command, got %v", got)
	}
	server.dial(t).converse("CLIENT KILL MAXAGE 7200", ":1")
	old.expectEnd()
}

func TestClientKill(t *testing.T) {
	// The connections are the killer, an idle one, a subscriber and a blocked one.
	for filters, want := range map[string]struct{ reply, victims string }{
		"$2":                             {ok, "2"},
		"$1":                             {ok, "1"},
		"ADDR $3":                        {":1", "3"},
		"ID 1":                           {":0", ""},
		"ID 1 SKIPME no":                 {":1", "1"},
		"ID 2 ID 4":                      {":1", "4"},
		"ID 2 TYPE pubsub":               {":0", ""},
		"TYPE pubsub":                    {":1", "3"},
		"type normal":                    {":2", "24"},
		"USER default":                   {":3", "234"},
		"LADDR elsewhere":                {":0", ""},
		"SKIPME no LADDR $0 TYPE normal": {":3", "124"},
	} {
		t.Run(filters, func(t *testing.T) {
			server := start(t, Config{}, newWaitingNode())
			conns, line := map[string]*testClient{}, strings.ReplaceAll(filters, "$0", server.addr)
			for _, id := range []string{"1", "2", "3", "4"} {
				conns[id] = server.dial(t)
				conns[id].converse("CLIENT ID", ":"+id)
				line = strings.ReplaceAll(line, "$"+id, conns[id].NetConn().LocalAddr().String())
			}
			conns["3"].do("SUBSCRIBE a")
			conns["4"].send("BLPOP q 0\nSET late 1\n")
			conns["1"].awaitBlocked(t, "4")
			conns["1"].converse("CLIENT KILL "+line, want.reply)
			observer := server.dial(t)
			for id, c := range conns {
				killed := strings.Contains(want.victims, id)
				if listed := len(observer.fieldsOf(id)) > 0; listed == killed {
					t.Errorf("connection %s: listed is %t", id, listed)
				}
				if killed {
					c.expectEnd()
					c.Close()
				}
			}
			eventually(t, "the victims are gone", func() bool { return server.clients.count().clients == 5-len(want.victims) })
			observer.converse("GET late", "$-1")
		})
	}
}

func TestClientUnblock(t *testing.T) {
	const unblocked = "-UNBLOCKED client unblocked via CLIENT UNBLOCK"
	server := start(t, Config{}, newWaitingNode())
	c, other := server.dial(t), server.dial(t)
	id := c.id()
	for _, tc := range []struct{ wait, reason, reply string }{
		{"BLPOP q 0", "", "*-1"},
		{"BLPOP q 0", "error", unblocked},
		{"WAIT 9 0", "TIMEOUT", ":0"},
		{"WAIT 9 0", "ERROR", unblocked},
	} {
		c.send(tc.wait + "\nPING\n")
		other.awaitBlocked(t, id)
		if got := other.fieldsOf(id)["cmd"]; !strings.HasPrefix(tc.wait, strings.ToUpper(got)) {
			t.Errorf("during %s, cmd is %s", tc.wait, got)
		}
		other.converse(fmt.Sprint("CLIENT UNBLOCK ", id, " ", tc.reason), ":1", "CLIENT UNBLOCK "+id, ":0")
		c.expect(tc.reply, "+PONG")
	}
}

func TestClientUnblockLosesNoElement(t *testing.T) {
	node := newFakeNode()
	node.block = func(_ context.Context, release <-chan struct{}) reply.Value {
		<-release
		return reply.Bulk("x") // its pop was under way
	}
	server := start(t, Config{}, node)
	c, other := server.dial(t), server.dial(t)
	id := c.id()
	c.send("BLPOP q 0\n")
	other.awaitBlocked(t, id)
	other.converse("CLIENT UNBLOCK "+id+" ERROR", ":0")
	c.expect("$1 x")
}

func TestKilledClientRunsNothingMore(t *testing.T) {
	for _, rest := range []string{"BLPOP q 0", "WATCH k", "MULTI\nSELECT 1\nSET k 1\nEXEC"} {
		node, underWay, killed := newFakeNode(), make(chan struct{}), make(chan struct{})
		node.beforeDo = func(context.Context) {
			if len(node.pipelines()) == 0 {
				close(underWay)
				<-killed
			}
		}
		server := start(t, Config{}, node)
		victim, killer := server.dial(t), server.dial(t)
		id := victim.id()
		victim.send("RPUSH q x\n" + rest + "\n")
		<-underWay
		killer.converse("CLIENT KILL ID "+id, ":1")
		close(killed)
		eventually(t, "the victim is gone", func() bool { return server.clients.count().clients == 1 })
		if got := node.pipelines(); len(got) != 1 {
			t.Errorf("the node was given %q", got)
		}
	}
}
