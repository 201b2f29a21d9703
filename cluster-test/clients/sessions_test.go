package clients

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// errSlow says that a request came too late to show anything about a session in use.
var errSlow = errors.New("the machine stalled")

// TestSessions gives each framework's prefix a policy, and browses an application that sets no timeout.
func TestSessions(t *testing.T) {
	skipUnlessBuilt(t)
	for _, framework := range []struct {
		name, prefix string
		command      []string
	}{
		{"express-session", "sess:", []string{"node", "node/express-app.js"}},
		{"django", ":1:django.contrib.sessions.cache", []string{python(), "python/django_app.py"}},
		{"spring-session", "spring:session:sessions:", []string{"java/run.sh", "spring-session", "serve"}},
	} {
		t.Run(framework.name, func(t *testing.T) {
			t.Parallel()
			if !strings.Contains(readFile(t, recipes), "| `"+framework.prefix+"` |") {
				t.Errorf("%s does not give the prefix %s", recipes, framework.prefix)
			}
			s := startSite(t, framework.prefix, framework.command)
			if err := s.browse(); err != nil {
				t.Fatal(err)
			}
		})
	}
}

// A site is a running web application, whose sessions are in a cluster. Times are in ms of cluster time.
type site struct {
	t              *testing.T
	cluster        *harness.Cluster
	node           *harness.Node // the test's own, which is not the application's
	url, prefix    string
	idle, lifetime int64
}

func startSite(t *testing.T, prefix string, command []string) *site {
	t.Helper()
	c := harness.Start(t, harness.Options{Flags: []string{"--election-timeout=1s"}})
	addr := harness.FreeAddr(t)
	_, port, _ := net.SplitHostPort(addr)
	app := harness.StartProgram(t, command[0], append(command[1:], c.Followers()[0].Addr, port)...)
	s := &site{t: t, cluster: c, node: c.Leader(), url: "http://" + addr, prefix: prefix, idle: 6000, lifetime: 15_000}
	c.WaitFor("the application to serve", func() error {
		if app.Exited() {
			t.Fatal("the application has ended")
		}
		_, err := s.newBrowser("").get("/login")
		return err
	})
	return s
}

func (s *site) now() int64 {
	clock := s.node.Do("TIME").Items
	seconds, err1 := strconv.ParseInt(clock[0].Text, 10, 64)
	micros, err2 := strconv.ParseInt(clock[1].Text, 10, 64)
	if err := errors.Join(err1, err2); err != nil {
		s.t.Fatal(err)
	}
	return seconds*1000 + micros/1000
}

// browse follows three sessions to their ends: one is left alone, one is read, and one is rewritten.
// A wrong answer or deadline fails the test. An error is always errSlow: a stall of half of IDLE or more.
func (s *site) browse() error {
	s.node.Expect(fmt.Sprintf("EXPIRY POLICY SET %s IDLE %d LIFETIME %d", s.prefix, s.idle, s.lifetime), "OK")
	unused, reader, writer := s.newBrowser("/read"), s.newBrowser("/read"), s.newBrowser("/write")
	if err := errors.Join(unused.login(), reader.login(), writer.login()); err != nil {
		return err
	}
	if err := s.visitUntil(unused.deadline, reader, writer); err != nil {
		return err
	}
	unused.expectEnd()
	// The visits stop short of the end, because one that spans it could save its session anew.
	if err := s.visitUntil(writer.created.to+s.lifetime-s.idle/2, reader, writer); err != nil {
		return err
	}
	for _, b := range []*browser{reader, writer} {
		if b.used.from+s.idle-s.idle/100 <= b.created.to+s.lifetime {
			return fmt.Errorf("%s: %w, so IDLE may end the session before LIFETIME does", b.path, errSlow)
		}
	}
	reader.expectEnd()
	writer.expectEnd()
	return nil
}

func (s *site) visitUntil(end int64, browsers ...*browser) error {
	for s.now() < end {
		for _, b := range browsers {
			if err := b.visit(); err != nil {
				return err
			}
		}
		time.Sleep(time.Duration(s.idle/20) * time.Millisecond)
	}
	return nil
}

// A span holds the moment at which the cluster served a request.
type span struct{ from, to int64 }

// A browser has one session, and visits one path.
type browser struct {
	*site
	client        *http.Client
	path, key     string
	created, used span
	deadline      int64
}

func (s *site) newBrowser(path string) *browser {
	jar, err := cookiejar.New(nil)
	if err != nil {
		s.t.Fatal(err)
	}
	return &browser{site: s, path: path, client: &http.Client{Jar: jar, Timeout: harness.Timeout}}
}

func (b *browser) get(path string) (string, error) {
	response, err := b.client.Get(b.url + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s: %.500s", path, response.Status, body)
	}
	return string(body), err
}

// use is get, and records when it happened.
func (b *browser) use(path string) (string, error) {
	b.used.from = b.now()
	body, err := b.get(path)
	b.used.to = b.now()
	return body, err
}

func (b *browser) login() error {
	id, err := b.use("/login")
	if b.used.to >= b.used.from+b.idle {
		return fmt.Errorf("%w during a login", errSlow)
	}
	if err != nil {
		b.t.Fatal(err)
	}
	b.key, b.created = b.prefix+id, b.used
	return b.checkDeadline()
}

// visit requires that the session lives until its deadline, and that using it moves the deadline.
func (b *browser) visit() error {
	user, err := b.use(b.path)
	if b.used.to >= b.deadline {
		return fmt.Errorf("%s: %w until after the deadline", b.path, errSlow)
	}
	if err != nil || user != "ada" {
		b.t.Fatalf("%s: the user is %q (%v), %d ms before the deadline", b.path, user, err, b.deadline-b.used.to)
	}
	return b.checkDeadline()
}

// checkDeadline requires the earlier of the last use plus IDLE, and the creation plus LIFETIME.
// A renewal by less than 1% of IDLE may have been skipped, also one that would have reached the end of LIFETIME.
func (b *browser) checkDeadline() error {
	earliest := min(b.used.from+b.idle, b.created.from+b.lifetime) - b.idle/100
	latest := min(b.used.to+b.idle, b.created.to+b.lifetime)
	b.deadline = b.node.Int("PEXPIRETIME " + b.key)
	if b.now() >= earliest {
		return fmt.Errorf("%s: %w before the deadline was read", b.path, errSlow)
	}
	if b.deadline < earliest || b.deadline > latest {
		b.t.Fatalf("%s has the deadline %d, want %d to %d. It was created at %v, and used at %v", b.key, b.deadline, earliest, latest, b.created, b.used)
	}
	return nil
}

// expectEnd waits for the session's deadline, and requires that the application has then forgotten the user.
func (b *browser) expectEnd() {
	b.cluster.WaitFor("a session's deadline", func() error {
		if left := b.deadline - b.now(); left >= 0 {
			return fmt.Errorf("%d ms are left", left)
		}
		return nil
	})
	if user, err := b.get(b.path); err != nil || user != "" {
		b.t.Fatalf("%s: the user is %q (%v) after the deadline", b.path, user, err)
	}
	b.node.Expect("EXISTS "+b.key, "0")
}
