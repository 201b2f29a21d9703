package clustertest

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// A visitor calls a console's routes as its page does. The tests in the directory console use a real browser.
type visitor struct {
	t      *testing.T
	client *http.Client
	url    string
	token  string
}

func visit(t *testing.T, url string) *visitor {
	t.Helper()
	return &visitor{t: t, url: url, client: &http.Client{Timeout: harness.Timeout, Transport: &http.Transport{DisableKeepAlives: true}}}
}

// ask checks that a route answers with a status, and with a body that has each of the phrases.
func (v *visitor) ask(route, query string, status int, phrases ...string) string {
	v.t.Helper()
	request, _ := http.NewRequestWithContext(v.t.Context(), http.MethodPost, v.url+"/api/"+route, strings.NewReader(query))
	request.Header.Set("Authorization", "Bearer "+v.token)
	response, err := v.client.Do(request)
	if err != nil {
		v.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status {
		v.t.Fatalf("%s %s: got %s %s (%v), want %d", route, query, response.Status, body, err, status)
	}
	for _, phrase := range phrases {
		if !strings.Contains(string(body), phrase) {
			v.t.Errorf("%s %s: %s lacks %s", route, query, body, phrase)
		}
	}
	return string(body)
}

func (v *visitor) logIn(user, password string) *visitor {
	v.t.Helper()
	var welcome struct{ Token string }
	answer := v.ask("login", fmt.Sprintf(`{"user":%q,"password":%q}`, user, password), http.StatusOK)
	if err := json.Unmarshal([]byte(answer), &welcome); err != nil {
		v.t.Fatal(err)
	}
	v.token = welcome.Token
	return v
}

// startWithConsole starts a cluster whose first node has a console, and returns the URL of that.
func startWithConsole(t *testing.T, options harness.Options) (*harness.Cluster, string) {
	t.Helper()
	c, addr := harness.New(t, options), harness.FreeAddr(t)
	c.Nodes[0].Flags = append(c.Nodes[0].Flags, "--console-listen", addr)
	c.StartAll()
	c.WaitHealthy()
	return c, "http://" + addr
}

const keyK = `{"name":{"text":"k"}}`

func TestAConsoleSessionLastsOnlyAsLongAsItsLoginWould(t *testing.T) {
	t.Parallel()
	c, url := startWithConsole(t, harness.Options{Nodes: 1, Password: "pw"})
	n, v := c.Nodes[0], visit(t, url)
	n.Expect("SET k v", "OK")
	v.ask("login", `{}`, http.StatusUnauthorized)
	v.ask("login", `{"password":"guess"}`, http.StatusUnauthorized, "wrong")
	if log := fmt.Sprint(n.Do("ACL LOG")); !strings.Contains(log, "addr=127.0.0.1:") || clientFigures(n).Int("acl_access_denied_auth") != 1 {
		t.Errorf("the one wrong password is not on record with the browser's address: %s", log)
	}
	v.logIn("", "pw").ask("key", keyK, http.StatusOK, `"text":"v"`)
	v.ask("logout", ``, http.StatusOK)
	v.ask("key", keyK, http.StatusUnauthorized)

	for _, change := range []string{"ACL SETUSER ada off", "ACL SETUSER ada resetpass >other", "ACL DELUSER ada"} {
		n.Expect("ACL SETUSER ada reset on >hers ~k +@read", "OK")
		v.logIn("ada", "hers").ask("key", keyK, http.StatusOK, `"text":"v"`)
		n.Do(change)
		v.ask("key", keyK, http.StatusUnauthorized)
	}
}

func TestASurveyBeginsAgainWhenItsUsersRightsChange(t *testing.T) {
	t.Parallel()
	c, url := startWithConsole(t, harness.Options{Nodes: 1})
	n := c.Nodes[0]
	n.Expect("MSET app:1 v secret:1 v", "OK")
	n.Expect("ACL SETUSER ada on >hers ~* +@read", "OK")
	v := visit(t, url).logIn("ada", "hers")
	v.ask("survey", `{}`, http.StatusOK, "secret:1")
	n.Expect("SET app:2 v", "OK")
	v.ask("survey", `{}`, http.StatusOK, `"scanned":2`)

	n.Expect("ACL SETUSER ada resetkeys ~app:*", "OK")
	if answer := v.ask("survey", `{}`, http.StatusOK, "app:1"); strings.Contains(answer, "secret") {
		t.Errorf("it names a key that the user may no longer read: %s", answer)
	}
	n.Expect("ACL SETUSER ada ~secret:*", "OK")
	v.ask("survey", `{}`, http.StatusOK, "secret:1")
}

func TestAnOpenConsoleClosesWhenAPasswordIsSet(t *testing.T) {
	t.Parallel()
	c, url := startWithConsole(t, harness.Options{Nodes: 1})
	v := visit(t, url)
	v.ask("login", ``, http.StatusOK, `"user":"default"`, `"open":true`)
	v.ask("login", `{"user":"nobody"}`, http.StatusUnauthorized)
	v.logIn("", "").ask("keys", `{}`, http.StatusOK)
	c.Nodes[0].Expect("CONFIG SET requirepass pw", "OK")
	v.ask("keys", `{}`, http.StatusUnauthorized)
}

func TestTheConsoleLeavesNoTraceAndNeedsNoLeader(t *testing.T) {
	t.Parallel()
	c, url := startWithConsole(t, harness.Options{Password: "pw"})
	n := c.Nodes[0]
	n.Expect("SET k v", "OK")
	c.WaitEqualDigests()
	v, before := visit(t, url).logIn("default", "pw"), clientFigures(n)
	look := func() {
		for _, route := range []string{"cluster", "slowlog", "policies", "keys", "leases", "survey"} {
			v.ask(route, `{}`, http.StatusOK)
		}
		v.ask("key", keyK, http.StatusOK, `"text":"v"`)
	}
	look()
	after := clientFigures(n)
	for _, field := range []string{"keyspace_hits", "keyspace_misses", "total_error_replies"} {
		if before.Int(field) != after.Int(field) {
			t.Errorf("%s went from %s to %s", field, before[field], after[field])
		}
	}

	for _, other := range c.Others(n) {
		other.Kill()
	}
	n.WaitInfo("it to have no leader", func(i harness.Info) bool { return !i.Ready() })
	v.logIn("default", "pw")
	look()
}

func TestBrowsersThatLeaveTakeNoSlotAndLeaveNoLineInTheLog(t *testing.T) {
	t.Parallel()
	c, url := startWithConsole(t, harness.Options{Nodes: 1})
	for range 100 {
		conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(conn, "POST /api/login HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{}")
		conn.Close()
	}
	visit(t, url).logIn("", "").ask("keys", `{}`, http.StatusOK)
	if log := c.Nodes[0].Log(); strings.Contains(log, "redis: ") {
		t.Errorf("go-redis has written to the log:\n%.1000s", log)
	}
}

func TestTheConsoleUsesTLSIfClientsDo(t *testing.T) {
	t.Parallel()
	id, addr := newIdentity(t), harness.FreeAddr(t)
	run := startPiped(t, tenure(t, "serve", "--listen", harness.FreeAddr(t), "--peer-listen", harness.FreeAddr(t),
		"--console-listen", addr, "--tls-cert", id.cert, "--tls-key", id.key))
	run.readUntil("started")
	visit(t, "http://"+addr).ask("login", ``, http.StatusBadRequest, "HTTPS")

	v, trusted := visit(t, "https://"+addr), x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(readFile(t, id.cert)))
	v.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, DisableKeepAlives: true}
	v.logIn("", "").ask("slowlog", `{}`, http.StatusOK)
	run.stop(syscall.SIGTERM)
}

func TestDevMovesItsConsoleOffABusyPort(t *testing.T) {
	t.Parallel()
	busy, err := net.Listen("tcp", harness.FreeAddr(t))
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()
	run := startPiped(t, tenure(t, "dev", "--port", strconv.Itoa(adjacentPorts(t)), "--console-listen", busy.Addr().String()))
	banner := run.readUntil("Ctrl-C")
	url := regexp.MustCompile(`Console: (\S+)`).FindStringSubmatch(banner)
	if url == nil || url[1] == "http://"+busy.Addr().String() {
		t.Fatalf("the banner names no other port:\n%s", banner)
	}
	visit(t, url[1]).logIn("", "").ask("cluster", `{}`, http.StatusOK, `"n3"`)
	run.stop(syscall.SIGTERM)
}
