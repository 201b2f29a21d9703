package protocol

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/protocol/internal/catalog"
)

func (*fakeNode) ClusterDown() error { return errors.New("CLUSTERDOWN for the test") }

// A syncCounter is a node that counts how often it has had to ask its leader.
type syncCounter struct {
	*fakeNode
	syncs atomic.Int64
}

func (n *syncCounter) Sync(ctx context.Context) error {
	n.syncs.Add(1)
	return n.fakeNode.Sync(ctx)
}

func startWithObserver(t *testing.T, cfg Config) (clients, observer testServer) {
	t.Helper()
	node := &syncCounter{fakeNode: newFakeNode()}
	node.status.Ready = true
	clients = start(t, cfg, node)
	cfg.Observer, cfg.ClientPort = true, clients.Server
	return clients, start(t, cfg, node)
}

func TestAnObserverOnlyReads(t *testing.T) {
	clients, observer := startWithObserver(t, Config{})
	clients.dial(t).converse("SET k v", "+OK")
	c := observer.dial(t)
	c.converse("GET k", "$1 v", "SELECT 1", "+OK", "EXISTS k", ":0")
	for _, line := range []string{
		"SET k w", "GETEX k", "TOUCH k", "FLUSHALL", "PUBLISH c m", "MULTI", "WATCH k", "EVAL_RO 1 0", "XREAD BLOCK 0 STREAMS s $",
		"CONFIG SET maxclients 1", "SLOWLOG RESET", "ACL SETUSER ada", "MEMBER LEAD", "SHUTDOWN", "CLIENT NO-TOUCH OFF", "RESET", "MONITOR",
	} {
		c.converse(line, "-"+errOnlyObserves.Error())
	}
}

func TestAnObserverTakesNoCommandThatGoesThroughTheLog(t *testing.T) {
	for _, spec := range catalog.Rows() {
		if spec.IsLogged() && !spec.Is(command.SelectsDB) && checkObserves(command.Call{Spec: spec}) == nil {
			t.Errorf("an observer takes %s", spec.Name)
		}
	}
}

func TestAnObserverDescribesTheClientsAndIsNotAmongThem(t *testing.T) {
	clients, observer := startWithObserver(t, Config{MaxClients: 1})
	client := clients.dial(t)
	client.converse("ACL SETUSER ada on >hers +info", "+OK", "CONFIG SET slowlog-log-slower-than 0", "+OK", "GET k", "$-1")
	slow := client.do("SLOWLOG LEN")

	c := observer.dial(t)
	c.converse("GET k", "$-1", "GET k", "$-1", "AUTH ada hers", "+OK", "GET k", "-NOPERM User ada has no permissions to run the 'get' command")
	wantFields(t, c, "clients", "connected_clients:1")
	wantFields(t, c, "stats", "acl_access_denied_cmd:0", "total_error_replies:0")
	if got := c.do("INFO commandstats"); !strings.Contains(got, "cmdstat_get:calls=1,") {
		t.Errorf("the client's one GET is not all that is counted: %s", got)
	}
	if slow == ":0" || observer.dial(t).do("SLOWLOG LEN") == ":0" {
		t.Error("the observer does not see the clients' slow log")
	}
}

func TestAnObserversFailedLoginIsInTheClientsACLLog(t *testing.T) {
	clients, observer := startWithObserver(t, withPassword("pw"))
	observer.dial(t).converse("GET k", noAuth, "AUTH guess", wrongPass)
	c := clients.dial(t)
	c.converse("AUTH pw", "+OK")
	wantFields(t, c, "stats", "acl_access_denied_auth:1")
}

func TestAnObserverDeniesWithoutAskingTheLeader(t *testing.T) {
	clients, observer := startWithObserver(t, Config{})
	clients.dial(t).converse("ACL SETUSER ada on >hers ~hers +@read", "+OK")
	c, syncs := observer.dial(t), &observer.Server.node.(*syncCounter).syncs
	c.converse("AUTH ada hers", "+OK")
	before := syncs.Load()
	for range 100 {
		c.converse("PEXPIRETIME his", "-NOPERM No permissions to access a key")
	}
	if asked := syncs.Load() - before; asked > 0 {
		t.Errorf("it asked the leader %d times", asked)
	}
}

// This is mainly for the race detector.
func TestAnObserverMayAskWhileTheClientsServerStarts(t *testing.T) {
	clients := NewServer(Config{}, newFakeNode())
	var starting sync.WaitGroup
	starting.Go(func() { clients.beginServing([]net.Listener{&pipeListener{}}) })
	// These are called directly, as a socket would order the two goroutines in the detector's eyes.
	reportOn(clients).serverSection()
	clients.parameters()
	starting.Wait()
	if got := len(clients.listening()); got != 1 {
		t.Errorf("the server has %d listeners, want 1", got)
	}
}
