package clustertest

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

func TestDevNeedsAPasswordOrAnOutrightFlagBeyondLoopback(t *testing.T) {
	t.Parallel()
	dev := []string{"dev", "--port", strconv.Itoa(adjacentPorts(t))}
	expectPhrases(t, fail(t, "clients beyond loopback need a password", append(dev, "--bind", "0.0.0.0")...), "a console beyond loopback", "--insecure")
	fail(t, "a console beyond loopback needs a password", append(dev, "--console-listen", "0.0.0.0:0")...)
	fail(t, "--bind", append(dev, "--bind", "0.0.0.0:6379")...)
	fail(t, "--bind is empty", append(dev, "--bind", "")...)

	banner := tryDevConsole(t, harness.Binary(t), "--bind", "0.0.0.0")
	expectPhrases(t, banner, "n1  127.0.0.1:", "Console: http://127.0.0.1:", "redis-cli --askpass -p")
}

// tryDevConsole runs a binary's dev command with a password, from a directory of its own, and tries its console.
// It returns the banner.
func tryDevConsole(t *testing.T, binary string, flags ...string) string {
	t.Helper()
	port := adjacentPorts(t)
	cmd := tenure(t, append([]string{"dev", "--port", strconv.Itoa(port), "TENURE_REQUIREPASS=secret"}, flags...)...)
	cmd.Path = binary
	run := startPiped(t, cmd)
	banner := run.readUntil("Ctrl-C")
	url := regexp.MustCompile(`Console: (\S+)`).FindStringSubmatch(banner)
	if url == nil {
		t.Fatalf("the banner names no console:\n%s", banner)
	}
	tryConsole(t, fmt.Sprint("127.0.0.1:", port), url[1], "secret")
	run.stop(syscall.SIGTERM)
	return banner
}

// tryConsole checks that a console has every file of the checkout's page, and shows a key that a client of its node wrote.
func tryConsole(t *testing.T, clients, url, password string) {
	t.Helper()
	v, assets := visit(t, url), os.DirFS("../internal/console/assets")
	err := fs.WalkDir(assets, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") { // such as an editor's files
			return err
		}
		want, err := fs.ReadFile(assets, name)
		if got := v.fetch(strings.TrimSuffix(name, "index.html")); got != string(want) {
			t.Errorf("%s is not as in the checkout: %.100s", name, got)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}

	conn, err := resptest.Dial(clients)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if password != "" {
		v.ask("login", `{}`, http.StatusUnauthorized)
		send(t, conn, "AUTH "+password)
		expectReply(t, conn, "OK")
	}
	// The console reads its node's copy, which has the write once the node has answered a read of it.
	send(t, conn, "SET k hello")
	expectReply(t, conn, "OK")
	send(t, conn, "GET k")
	expectReply(t, conn, "hello")
	v.logIn("", password).ask("key", keyK, http.StatusOK, `"text":"hello"`)
}

// fetch returns the body of one of the page's files.
func (v *visitor) fetch(path string) string {
	v.t.Helper()
	response, err := v.client.Get(v.url + "/" + path)
	if err != nil {
		v.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		v.t.Fatalf("/%s: %s, %v", path, response.Status, err)
	}
	return string(body)
}
