package clustertest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

const clusterSecret = "known-only-to-the-members"

// stranger connects without a password.
func stranger(t *testing.T, addr string) *resptest.Conn { t.Helper(); return openSession(t, addr).conn }

func loggedIn(t *testing.T, n *harness.Node, credentials string) *resptest.Conn {
	t.Helper()
	s := openSession(t, n.Addr)
	s.lines("AUTH " + credentials)
	return s.conn
}

func expectClosed(t *testing.T, conn *resptest.Conn) {
	t.Helper()
	if v, err := conn.Receive(); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("got %s, %v; want the connection closed", resptest.Format(v), err)
	}
}

func TestWithoutCredentialsNoCommandWorks(t *testing.T) {
	t.Parallel()
	sentinel := harness.FreeAddr(t)
	c := harness.New(t, harness.Options{Password: "hunter2", Flags: []string{"--log-level=debug"}})
	c.Nodes[1].Flags = append(c.Nodes[1].Flags, "--sentinel-listen", sentinel)
	c.StartAll()
	c.Leader().Expect("SET 1 v", "OK")
	c.Leader().Expect("ACL SETUSER ada on >hunter3", "OK")
	digest := c.WaitEqualDigests()

	var calls [][]string
	for _, parent := range command.All() {
		for _, spec := range append([]*command.Spec{parent}, parent.Subcommands...) {
			isKnown := !spec.Is(command.OnShards) && !spec.Is(command.Internal)
			if isKnown && !slices.Contains([]string{"auth", "hello", "quit", "reset"}, spec.Name) && (!spec.HasSubcommands(false) || spec.Arity == -1) {
				args := append(strings.Split(spec.Name, "|"), slices.Repeat([]string{"1"}, 9)...)
				calls = append(calls, args[:max(spec.Arity, -spec.Arity)])
			}
		}
	}
	for _, addr := range []string{c.Nodes[0].Addr, c.Nodes[1].Addr, c.Nodes[2].Addr, sentinel} {
		conn := stranger(t, addr)
		replies, err := conn.Pipeline(calls...)
		if err != nil {
			t.Fatal(err)
		}
		for i, v := range replies {
			if !strings.Contains(v.Text, "NOAUTH Authentication required") && (addr != sentinel || !strings.Contains(v.Text, "unknown command")) {
				t.Errorf("%s> %q: %s", addr, calls[i], resptest.Format(v))
			}
		}
		expectCode(t, exchange(t, conn, "HELLO 3"), "NOAUTH")
		expectCode(t, exchange(t, conn, "AUTH hunter3"), "WRONGPASS")
		send(t, conn, "AUTH hunter2", "PING")
		expectReply(t, conn, "OK")
		expectReply(t, conn, "PONG")
	}
	if c.WaitEqualDigests() != digest {
		t.Error("the data has changed")
	}

	n := c.Nodes[0]
	fail(t, "wants a password", "status", "--addr", n.Addr)
	if out := fail(t, "WRONGPASS", "status", "--addr", "redis://:hunter9@"+n.Addr); strings.Contains(out, "hunter") {
		t.Errorf("the tool repeats the password: %s", out)
	}
	fail(t, "NOPERM", "backup", "file", "--addr", "redis://ada:hunter3@"+n.Addr)
	succeed(t, "health", "--addr", n.Addr, "TENURE_REQUIREPASS=hunter2")

	expectOn(c.Nodes, "SAVE", "OK")
	for _, n := range c.Nodes {
		stored := n.Log()
		_ = filepath.WalkDir(n.Dir, func(path string, entry fs.DirEntry, _ error) error {
			if !entry.IsDir() {
				stored += readFile(t, path)
			}
			return nil
		})
		if !strings.Contains(stored, "ada") || strings.Contains(stored, "hunter") {
			t.Errorf("the log and files of %s lack the user, or have a password", n)
		}
	}
}

func exchange(t *testing.T, conn *resptest.Conn, line string) reply.Value {
	t.Helper()
	send(t, conn, line)
	return receive(t, conn)
}

func TestAPasswordFileIsReadAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Options{Nodes: 1})
	n := c.Nodes[0]
	n.Flags = []string{"--requirepass-file", writeFile(t, "two wörds\n")}
	n.Launch()
	c.WaitFor("it to be ready", func() error { return tenure(t, "health", "--addr", n.Addr, "--password", "two wörds").Run() })
	for _, saved := range []string{"two wörds", "two wörds\r\n", "\ufefftwo wörds \n\n"} {
		succeed(t, "health", "--addr", n.Addr, "--password-file", writeFile(t, saved))
	}
	for saved, cause := range map[string]string{"\n": "is empty", "two\nwörds": "one line", "\xff\xfet\x00w\x00": "not UTF-8", "two w\xf6rds": "not UTF-8"} {
		fail(t, cause, "health", "--addr", n.Addr, "--password-file", writeFile(t, saved))
	}
}

func TestARestrictedUserCannotGetRoundItsRules(t *testing.T) {
	c := start(t)
	admin := c.Leader()
	admin.Expect("SET secret v", "OK")
	admin.Expect("ACL SETUSER ada on >pw ~own:* &own:* +@all -@dangerous", "OK")
	digest := c.WaitEqualDigests()
	for _, n := range c.Nodes {
		for _, attempt := range [][]string{
			{"GET secret"}, {"READONLY", "GET secret"}, {"COPY secret own:1"}, {"RENAME secret own:1"}, {"WATCH secret"},
			{"BLMOVE secret own:1 LEFT LEFT 0"}, {"SUNIONSTORE own:1 own:2 secret"}, {"MSETEX 2 own:1 v secret v"},
			{"MULTI", "SET own:1 v", "DEL secret"}, {"FLUSHALL"}, {"SWAPDB 0 1"}, {"MONITOR"}, {"BACKUP OPEN"},
			{"ACL SETUSER ada ~*"}, {"CONFIG SET notify-keyspace-events KEA"}, {"MEMBER REMOVE n1"},
			{"SUBSCRIBE own:1 other"}, {"PSUBSCRIBE *"}, {"PUBLISH other x"},
			{"EVAL return(redis.call('GET',KEYS[1])) 1 secret"},
			{"EVAL return(redis.call('GET','secret')) 0"}, {"EVAL return(redis.pcall('DEL',ARGV[1])) 0 secret"},
			{"EVAL return(redis.call('FLUSHALL')) 0"}, {"EVAL return(redis.call('PUBLISH','other','m')) 0"},
			{"MULTI", "EVAL return(redis.call('DEL','secret')) 0", "EXEC"},
		} {
			conn := loggedIn(t, n, "ada pw")
			replies, err := conn.Pipeline(resptest.Split(attempt...)...)
			if err != nil || !strings.Contains(strings.ToLower(resptest.Format(replies[len(replies)-1])), "no permissions") {
				t.Errorf("%s> %q: %v, %v", n, attempt, replies, err)
			}
			conn.Close()
		}
		if v := exchange(t, loggedIn(t, n, "ada pw"), "EVAL return{redis.acl_check_cmd('GET','own:1'),redis.acl_check_cmd('GET','secret')} 0"); resptest.Format(v) != "[1 nil]" {
			t.Errorf("acl_check_cmd gives %s", resptest.Format(v))
		}
	}
	if c.WaitEqualDigests() != digest {
		t.Error("the data has changed")
	}
}

func TestAChangeOfRulesHoldsAtOnceOnANodeThatLags(t *testing.T) {
	c := startProxied(t, steadyLeader)
	admin, lagging := loggedIn(t, c.Leader(), "default any"), c.Followers()[0]
	change := func(line string) {
		t.Helper()
		if v := exchange(t, admin, line); v.IsError() {
			t.Fatalf("%s: %s", line, v.Text)
		}
	}
	c.Link(c.Leader(), lagging).SetDelay(100 * time.Millisecond)
	change("ACL SETUSER ada on >pw ~* &* +@all")
	reader, writer, queuer, listener := loggedIn(t, lagging, "ada pw"), loggedIn(t, lagging, "ada pw"), loggedIn(t, lagging, "ada pw"), loggedIn(t, lagging, "ada pw")
	send(t, queuer, "MULTI", "SET k v")
	expectReply(t, queuer, "OK")
	expectReply(t, queuer, "QUEUED")
	exchange(t, listener, "SUBSCRIBE news")

	change("ACL SETUSER ada resetkeys resetchannels resetpass")
	send(t, admin, "PUBLISH news too-late")
	send(t, reader, "GET k")
	send(t, writer, "SET k v")
	send(t, queuer, "EXEC")
	expectCode(t, receive(t, reader), "NOPERM")
	expectCode(t, receive(t, writer), "NOPERM")
	expectCode(t, receive(t, queuer).Items[0], "NOPERM")
	receive(t, admin)
	expectClosed(t, listener)

	change("ACL SETUSER ada ~k")
	send(t, reader, "GET k")
	expectReply(t, reader, "nil")
	change("ACL SETUSER default >locked")
	expectCode(t, exchange(t, stranger(t, lagging.Addr), "GET k"), "NOAUTH")
	change("ACL SETUSER default resetpass >changed")
	expectCode(t, exchange(t, stranger(t, lagging.Addr), "AUTH locked"), "WRONGPASS")
	change("ACL DELUSER ada")
	expectClosed(t, writer)
}
