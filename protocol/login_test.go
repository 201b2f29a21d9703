package protocol

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/fsmtest"
)

const (
	noAuth    = "-NOAUTH Authentication required."
	wrongPass = "-WRONGPASS invalid username-password pair or user is disabled."
)

func withPassword(password string) Config { return Config{Password: new(acl.HashOf(password))} }

func TestLoggingIn(t *testing.T) {
	c := start(t, withPassword("pw"), newFakeNode()).dial(t)
	c.converse(
		"GET k", noAuth, "HELLO 3", "-"+errHelloNoAuth.Error(), "AUTH nope", wrongPass, "HELLO 3 AUTH default nope", wrongPass,
		"AUTH nobody pw", wrongPass, "AUTH a b c", "-ERR syntax error",
		"AUTH pw", "+OK", "AUTH nope", wrongPass, "ACL WHOAMI", "$7 default",
		"ACL SETUSER ada on >hers ~a +get +acl|whoami +multi +exec", "+OK",
		"HELLO 2 AUTH ada hers", greeting(2), "ACL WHOAMI", "$3 ada", "GET a", "$-1", "GET b", "-NOPERM No permissions to access a key",
		"MULTI", "+OK", "GET b", "-NOPERM No permissions to access a key", "EXEC", "-EXECABORT Transaction discarded because of previous errors.",
		"RESET", "+RESET", "PING", noAuth,
	)
	start(t, Config{}, newFakeNode()).dial(t).converse("AUTH any", "-"+errNoPassword.Error(), "AUTH default any", "+OK")
}

func TestARefusedAuthLeavesTheUserAsItWas(t *testing.T) {
	start(t, Config{}, newFakeNode()).dial(t).converse("ACL SETUSER ada on >hers +acl|whoami", "+OK", "AUTH ada hers", "+OK",
		"AUTH hers", "-"+errNoPassword.Error(), "ACL WHOAMI", "$3 ada")
}

func TestAnAnonymousClientMaySendOnlyEnoughToLogIn(t *testing.T) {
	server, large := start(t, withPassword("pw"), newFakeNode()), strings.Repeat("v", 100_000)
	for input, want := range map[string]string{
		"*11\r\n":            "-ERR Protocol error: unauthenticated multibulk length",
		"*2\r\n$16385\r\n":   "-ERR Protocol error: unauthenticated bulk length",
		large:                "-ERR Protocol error: too big inline request",
		"AUTH nope\n*11\r\n": wrongPass,
	} {
		c := server.dial(t)
		c.send(input)
		c.expect(want)
	}
	c := server.dial(t)
	c.send("AUTH pw\n" + multibulk("SET", "k", large) + "STRLEN k\nRESET\n")
	c.expect("+OK", "+OK", ":100000", "+RESET")
	c.send(multibulk("SET", "k", large))
	c.expect("-ERR Protocol error: unauthenticated bulk length")
}

func TestAnonymousClientsCannotUseUpMaxClients(t *testing.T) {
	cfg := withPassword("pw")
	cfg.MaxClients = 2
	server := start(t, cfg, newFakeNode())
	known, anonymous := server.dial(t), server.dial(t)
	known.converse("AUTH pw", "+OK")
	anonymous.converse("PING", noAuth)
	server.dial(t).converse("AUTH pw", "+OK")
	if _, err := anonymous.Read(make([]byte, 1)); err == nil {
		t.Error("the anonymous client was not closed")
	}
	known.converse("PING", "+PONG")
	server.dial(t).expect("-ERR max number of clients reached")
}

func TestAnAnonymousClientThatIsSlowToLeaveKeepsNobodyOut(t *testing.T) {
	cfg := withPassword("pw")
	cfg.MaxClients = 1
	server := start(t, cfg, newFakeNode())
	anonymous := server.dial(t)
	anonymous.converse("QUIT", "+OK")
	anonymous.expectEnd() // but its own side stays open
	server.dial(t).converse("AUTH pw", "+OK")
}

func TestAnonymousClientsLoseTheirMemoryFirst(t *testing.T) {
	cfg := withPassword("pw")
	cfg.MaxClientMemory = 1 << 20
	server := start(t, cfg, newFakeNode())
	known, anonymous := server.dial(t), server.dial(t)
	known.converse("AUTH pw", "+OK")
	for i := range 105 {
		known.converse(fmt.Sprintf("WATCH %010000d", i), "+OK")
	}
	argument := "$16000\r\n" + strings.Repeat("v", 16_000) + "\r\n"
	_, _ = io.WriteString(anonymous, "*10\r\n"+strings.Repeat(argument, 9)) // it may be closed meanwhile
	_, _ = io.Copy(io.Discard, anonymous)
	known.converse("UNWATCH", "+OK")
}

func TestALoginWithoutALeaderIsCheckedAgain(t *testing.T) {
	node := newFakeNode()
	server := start(t, Config{}, node)
	server.dial(t).converse("ACL SETUSER ada on >old ~* +@all", "+OK")
	node.failWith("CLUSTERDOWN")
	c := server.dial(t)
	c.converse("AUTH ada new", "-"+errLoginUnsure.Error(), "AUTH ada old", "+OK", "PING", "+PONG", "GET k", clusterDown)
	// The node now applies an entry that had been committed all along.
	node.drive(func(d *fsmtest.Driver) { d.Do("ACL", "SETUSER", "ada", "resetpass") })
	node.drive(func(d *fsmtest.Driver) { d.Do("ACL", "SETUSER", "default", "off") })
	node.failWith("")
	c.converse("GET k", noAuth)
}

func TestPasswordsAreShownNowhere(t *testing.T) {
	node := newFakeNode()
	server := start(t, withPassword("hunter1"), node)
	monitor, c := server.dial(t), server.dial(t)
	monitor.converse("AUTH hunter1", "+OK", "CONFIG SET slowlog-log-slower-than 0", "+OK", "MONITOR", "+OK")
	c.converse("AUTH hunter2", wrongPass, "HELLO 2 AUTH default hunter2", wrongPass, "AUTH default hunter1", "+OK",
		"ACL SETUSER ada >hunter3", "+OK", "MULTI", "+OK", "ACL SETUSER ada <hunter3 >hunter4", "+QUEUED", "EXEC", "*1 +OK")
	c.send("ACL SETUSER ada hunter5\nCONFIG SET requirepass hunter6\n")
	c.read()
	c.read()
	var shown strings.Builder
	for _, line := range []string{"SLOWLOG GET -1", "ACL LOG", "ACL LIST", "ACL GETUSER default", "CONFIG GET *", "INFO all", "CLIENT LIST", "ECHO end"} {
		c.send(line + "\n")
		shown.WriteString(c.read())
	}
	for line := ""; !strings.Contains(line, `"end"`); shown.WriteString(line) {
		line = monitor.read()
	}
	for _, calls := range node.given {
		for _, call := range calls {
			fmt.Fprint(&shown, call.Args, call.Body)
		}
	}
	if text := shown.String(); strings.Contains(text, "hunter") || !strings.Contains(text, `"AUTH" "(redacted)"`) || !strings.Contains(text, acl.HashOf("hunter4").String()) {
		t.Errorf("they show:\n%s", text)
	}
}

func TestClientsTogetherStayWithinTheirMemory(t *testing.T) {
	server := start(t, Config{MaxClientMemory: 1 << 20}, newFakeNode())
	spared, greedy, modest := server.dial(t), server.dial(t), server.dial(t)
	spared.converse("CLIENT NO-EVICT ON", "+OK", "MULTI", "+OK")
	spared.send(multibulk("SET", "k", strings.Repeat("v", 300_000)))
	spared.expect("+QUEUED")
	_, _ = io.WriteString(greedy, multibulk("WATCH", strings.Repeat("k", 1_200_000))) // it may be closed meanwhile
	if _, err := greedy.Read(make([]byte, 1)); err == nil {
		t.Error("the greedy client was answered")
	}
	modest.converse("PING", "+PONG")
	spared.converse("EXEC", "*1 +OK")
	if dropped := server.Usage().Dropped; dropped != 1 {
		t.Errorf("%d clients were dropped", dropped)
	}
}
