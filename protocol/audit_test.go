package protocol

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/protocol/session"
)

func (n *fakeNode) SetAuditor(a session.Auditor) {
	applied := n.driver.Applied
	n.driver.Applied = func(out fsm.Outcome) {
		a.Flushed(out.Notices.Flushes)
		applied(out)
	}
}

// An auditLine is a line of the audit log, as JSON gives it.
type auditLine struct {
	User, Client, Command, Within, Outcome, Error, Reply string
	Name                                                 string `json:"client_name"`
	DB                                                   int
}

func (l auditLine) String() string {
	return strings.Join(strings.Fields(fmt.Sprint(l.User, " ", l.DB, " ", l.Within, " ", l.Command, " => ", l.Outcome, " ", l.Error, l.Reply)), " ")
}

// An auditTrail collects what a server writes to its audit log.
type auditTrail struct {
	mu    sync.Mutex
	lines []auditLine
}

func (a *auditTrail) Write(text []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	var line auditLine
	err := json.Unmarshal(text, &line)
	a.lines = append(a.lines, line)
	return len(text), err
}

func (a *auditTrail) take() (lines []auditLine) {
	a.mu.Lock()
	defer a.mu.Unlock()
	lines, a.lines = a.lines, nil
	return lines
}

// expect compares the lines since the last call.
func (a *auditTrail) expect(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, line := range a.take() {
		got = append(got, line.String())
	}
	if !slices.Equal(got, want) {
		t.Errorf("the audit log has\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func startAudited(t *testing.T, node Node) (testServer, *auditTrail) {
	t.Helper()
	trail := new(auditTrail)
	return start(t, Config{Audit: slog.New(slog.NewJSONHandler(trail, nil))}, node), trail
}

// run sends commands as one pipeline, and drops their replies.
func (c *testClient) run(lines ...string) {
	c.tb.Helper()
	c.send(strings.Join(lines, "\n") + "\n")
	for range lines {
		c.read()
	}
}

// addr returns the client's address, as the server sees it.
func (c *testClient) addr() string {
	c.tb.Helper()
	_, rest, _ := strings.Cut(c.do("CLIENT INFO"), " addr=")
	return strings.Fields(rest)[0]
}

// unaudited has the commands for operators, and the writes without keys, that the audit log leaves out.
var unaudited = strings.Fields(`
	acl|getuser acl|list acl|users acl|dryrun config|get member|list client|list module|list import|status
	latency|latest latency|history latency|graph latency|doctor latency|histogram slowlog|get slowlog|len
	sentinel|get-master-addr-by-name sentinel|master sentinel|masters sentinel|replicas sentinel|slaves
	sentinel|sentinels sentinel|myid sentinel|ckquorum shard|list cluster|replicas cluster|slaves` + // only read
	` acl|save acl|load config|rewrite` + // always fail
	` config|resetstat latency|reset slowlog|reset save bgsave bgrewriteaof` + // change no data and no setting
	` backup|read backup|load backup|abort import|apply import|refuse replconf shard|step` + // steps of something that has its line
	` client|no-evict client|unblock pfdebug script|load exec select unwatch publish spublish`) // part of clients' own work

func TestEveryCommandForOperatorsIsAuditedOrNamedAsNot(t *testing.T) {
	known := map[string]bool{}
	var check func([]*command.Spec)
	check = func(specs []*command.Spec) {
		for _, spec := range specs {
			check(spec.Subcommands)
			known[spec.Name] = true
			audited, excused := auditedCommands[spec.Name] != nil, slices.Contains(unaudited, spec.Name)
			mustChoose := len(spec.Subcommands) == 0 && (spec.Is(command.Admin) || spec.IsLogged() && spec.Keys == command.Keys{})
			if mustChoose && !audited && !excused || audited && excused {
				t.Errorf("%s must be in either auditedCommands or unaudited", spec.Name)
			}
			inScripts := spec.HasHandler() && !spec.Is(command.NoScript)
			if (audited && inScripts) != spec.Is(command.ReplacesDatabase) {
				t.Errorf("%s: the audit log sees a script's calls only if they have the flag ReplacesDatabase", spec.Name)
			}
		}
	}
	check(command.All())
	for name := range auditedCommands {
		if !known[name] {
			t.Errorf("there is no command %s", name)
		}
	}
}

func TestTheAuditLogNamesTheClientAndTheOutcome(t *testing.T) {
	node := newFakeNode()
	server, trail := startAudited(t, node)
	c := server.dial(t)
	addr := c.addr()
	c.run("ACL SETUSER ada on nopass ~* +@all -swapdb", "AUTH ada x", "CLIENT SETNAME deploy", "SELECT 3", "SET k v", "flushdb async", "GET k")
	want := auditLine{User: "ada", Client: addr, Name: "deploy", DB: 3, Command: "FLUSHDB async", Outcome: "done"}
	if lines := trail.take(); len(lines) != 2 || lines[1] != want {
		t.Errorf("got %#v", lines)
	}

	c.run("FLUSHALL now", "SWAPDB 0 1", "LEASE RAISE", "ACL LOG", "ACL LOG reset", "MEMBER LEAD n2", "ACL DELUSER bob", "DEBUG DIGEST")
	trail.expect(t, "ada 3 FLUSHALL now => failed ERR syntax error", "ada 3 ACL LOG reset => done", "ada 3 MEMBER LEAD n2 => done n2", "ada 3 ACL DELUSER bob => done 0")
	node.failWith("UNCERTAIN")
	c.run("FLUSHALL")
	node.failWith("CLUSTERDOWN")
	c.run("FLUSHALL")
	trail.expect(t, "ada 3 FLUSHALL => uncertain UNCERTAIN for the test", "ada 3 FLUSHALL => failed CLUSTERDOWN for the test")
	node.failWith("")
	c.run("ACL DELUSER ada")
	trail.expect(t, "ada 3 ACL DELUSER ada => done 1")
}

func TestTheAuditLogHasTheTransactionsThatRan(t *testing.T) {
	node := newFakeNode()
	server, trail := startAudited(t, node)
	c := server.dial(t)
	c.run("MULTI", "FLUSHALL", "DISCARD", "MULTI", "FLUSHALL", "NONSENSE", "EXEC", "MULTI", "FENCED lease 1", "FLUSHALL", "EXEC",
		"WATCH k", "SET k v", "MULTI", "FLUSHALL", "CONFIG SET timeout 5", "EXEC")
	trail.expect(t)

	c.run("MULTI", "SET k v", "FLUSHDB", "SWAPDB 0 99", "EXEC")
	trail.expect(t, "default 0 transaction FLUSHDB => done", "default 0 transaction SWAPDB 0 99 => failed ERR DB index is out of range")
	c.run("MULTI", "FLUSHDB", "SELECT 2", "SELECT 99", "FLUSHDB", "CONFIG SET timeout 5", "EXEC")
	trail.expect(t, "default 0 transaction FLUSHDB => done", "default 2 transaction FLUSHDB => done", "default 2 transaction CONFIG SET timeout 5 => done")
	node.failWith("UNCERTAIN")
	c.run("MULTI", "FLUSHDB", "EXEC")
	trail.expect(t, "default 2 transaction FLUSHDB => uncertain UNCERTAIN for the test")
}

func TestARepeatIsNotAudited(t *testing.T) {
	server, trail := startAudited(t, newFakeNode())
	c := server.dial(t)
	addr := c.addr()
	c.run("ONCE r 1000 SWAPDB 1 2", "ONCE r 1000 SWAPDB 1 2", "FENCED lease 1 FLUSHALL")
	if lines := trail.take(); len(lines) != 2 || lines[0].String() != "default 0 once SWAPDB 1 2 => done" || lines[0].Client != addr ||
		!strings.HasPrefix(lines[1].String(), "default 0 FENCED lease 1 FLUSHALL => failed STALE") {
		t.Errorf("got %#v", lines)
	}
	c.run(slices.Repeat([]string{"MULTI", "ONCE s 1000", "SWAPDB 3 4", "EXEC"}, 2)...)
	trail.expect(t, "default 0 once SWAPDB 3 4 => done")

	c.run("IMPORT BEGIN run old:6379 FORCE")
	c.run(slices.Repeat([]string{"MULTI", "IMPORT APPLY run 1", "SELECT 5", "FLUSHDB", "EXEC"}, 2)...)
	trail.expect(t, "default 0 IMPORT BEGIN run old:6379 FORCE => done", "default 5 import FLUSHDB => done")
}

func TestAClientThatTakesNoReplyIsAudited(t *testing.T) {
	node, arrived, left := newFakeNode(), make(chan struct{}), make(chan struct{})
	node.beforeDo = func(context.Context) { close(arrived); <-left }
	server, trail := startAudited(t, node)
	c := server.dial(t)
	c.send("CLIENT REPLY OFF\nFLUSHALL\n")
	<-arrived
	c.Close()
	close(left)
	eventually(t, "the client is gone", func() bool { return len(server.clients.all()) == 0 })
	trail.expect(t, "default 0 FLUSHALL => done")
}

func TestTheAuditLogHoldsNoSecret(t *testing.T) {
	server, trail := startAudited(t, newFakeNode())
	c, hash := server.dial(t), acl.HashOf("hunter").String()
	c.run("ACL SETUSER ada on >hunter #"+hash+" ~k* (+get ~x)", "ACL SETUSER bob <hunter", "ACL SETUSER bob hunter", "ACL SETUSER >hunter",
		`ACL SETUSER "eve on >hunter"`, `ACL SETUSER "eve\t>hunter ~k" on`,
		"CONFIG SET timeout 1 masterauth hunter", "CONFIG SET requirepass my hunter two", "CONFIG SET RequirePass hunter")
	lines := trail.take()
	if text := fmt.Sprint(lines); strings.Contains(text, "hunter") || strings.Contains(text, hash[:8]) {
		t.Errorf("the log has %s", text)
	}
	var commands []string
	for _, line := range lines {
		commands = append(commands, line.Command)
	}
	want := []string{
		`ACL SETUSER ada on #(redacted) #(redacted) ~k* "(+get ~x)"`, "ACL SETUSER bob !(redacted)", "ACL SETUSER >(redacted)",
		"ACL SETUSER (redacted)", "ACL SETUSER (redacted) on",
		"CONFIG SET timeout 1 (redacted) (redacted)", "CONFIG SET requirepass (redacted) (redacted) (redacted)",
		"CONFIG SET RequirePass (redacted)",
	}
	if !slices.Equal(commands, want) {
		t.Errorf("got %q", commands)
	}
}

func TestAnAuditLineIsQuotedAndBounded(t *testing.T) {
	server, trail := startAudited(t, newFakeNode())
	c := server.dial(t)
	c.send(multibulk("ACL", "DELUSER", "a\nuser=root", "", "(redacted)", "\xff\u202e", strings.Repeat("x", 300)))
	c.read()
	trail.expect(t, `default 0 ACL DELUSER "a\nuser=root" "" "(redacted)" "\xff\u202e" "`+strings.Repeat("x", 256)+`"(44 more bytes) => done 0`)
	c.send(multibulk(append([]string{"ACL", "DELUSER"}, slices.Repeat([]string{"abc"}, 5000)...)...))
	c.read()
	trail.expect(t, "default 0 ACL DELUSER "+strings.Repeat("abc ", 1024)+"(3976 more arguments) => done 0")
}

func TestOnlyTheProcessThatTookAFlushListsIt(t *testing.T) {
	driver, listed, omitted := fsmtest.New(testTime), 0, 0
	driver.Applied = func(out fsm.Outcome) {
		listed, omitted = listed+len(out.Notices.Flushes.Listed), omitted+out.Notices.Flushes.Omitted
	}
	parse := func(args ...string) command.Call {
		call, _ := command.Parse(args)
		return call
	}
	driver.Run(command.Transaction(append([]command.Call{parse("ONCE", "a", "1000")}, slices.Repeat([]command.Call{parse("SWAPDB", "1", "2")}, 1030)...)))
	driver.Machine.SetSelf(fsm.BatchID{Node: fsmtest.Node, Boot: 2})
	driver.Do("ONCE", "b", "1000", "FLUSHALL")
	if listed != 1024 || omitted != 6 {
		t.Errorf("%d are listed, and %d omitted", listed, omitted)
	}
}

func TestClosedConnectionsAreRememberedUpToALimit(t *testing.T) {
	var o origins
	o.add(1, origin{addr: "open"})
	for session := range uint64(maxRetiredOrigins + 1) {
		o.add(2+session, origin{addr: "closed"})
		o.retire(2 + session)
	}
	if got := []string{o.find(1).addr, o.find(2).addr, o.find(3).addr}; !slices.Equal(got, []string{"open", "unknown", "closed"}) {
		t.Errorf("got %q", got)
	}
}
