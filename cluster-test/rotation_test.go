package clustertest

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/certtest"
	"github.com/tenuredb/tenure/internal/resptest"
)

// A rotation is three hosts whose operator follows docs/rotation.md, while clients write to all of them.
type rotation struct {
	t        *testing.T
	cluster  *harness.Cluster
	hosts    []*host
	load     *counterLoad
	bySignal bool

	// These are in use.
	password, secret           string
	serverCA, clientCA, peerCA certtest.Identity
	trusted                    []certtest.Identity // by the clients
	client                     certtest.Identity
	// These have been retired.
	oldLogins    []clientLogin
	oldPeerFlags [][]string
}

func TestEveryCredentialIsRotatedUnderLoad(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for many reloads, one after another; other tests reload each kind of file")
	}
	t.Parallel()
	for name, protection := range map[string]struct {
		flags  string
		rotate func(*rotation)
	}{
		"secret":       {"--cluster-secret-file /etc/tenure/cluster-secret", (*rotation).rotateTheSecret},
		"certificates": {"--peer-cert /etc/tenure/peer.crt --peer-key /etc/tenure/peer.key --peer-ca /etc/tenure/peer-ca.crt", (*rotation).changeThePeerAuthority},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := startRotation(t, protection.flags)
			term, began := r.info(r.hosts[0])["raft_term"], time.Now()
			for _, r.bySignal = range []bool{false, true} {
				protection.rotate(r)
			}
			// Between them, the two clusters change the clients' credentials in both ways.
			r.bySignal = name == "secret"
			r.rotateThePassword()
			r.changeTheServersAuthority()
			r.changeTheClientsAuthority()
			r.expectNoHarm(term, time.Since(began))
			r.expectTheOldRefused()
		})
	}
}

func startRotation(t *testing.T, peerFlags string) *rotation {
	t.Helper()
	r := &rotation{
		t: t, cluster: harness.New(t, harness.Options{Flags: []string{steadyLeader, "--founding-delay=0"}}), password: rand.Text(), secret: rand.Text(),
		serverCA: certtest.NewAuthority("servers"), clientCA: certtest.NewAuthority("clients"), peerCA: certtest.NewAuthority("peers"),
	}
	r.trusted, r.client = []certtest.Identity{r.serverCA}, r.clientCA.Issue("app")
	const clientFlags = " --requirepass-file /etc/tenure/password --tls-cert /etc/tenure/tls.crt --tls-key /etc/tenure/tls.key --tls-client-ca /etc/tenure/client-ca.crt"
	for _, n := range r.cluster.Nodes {
		h := newHost(t, n)
		h.hasPassword = true
		h.env = strings.Fields(h.local("TENURE_CACERT=/root/ca.crt TENURE_CERT=/root/app.crt TENURE_KEY=/root/app.key"))
		h.Flags = append(h.Flags, strings.Fields(h.local(peerFlags+clientFlags))...)
		r.hosts = append(r.hosts, h)
	}
	r.copyToAll("password", r.password)
	r.copyToAll("cluster-secret", r.secret)
	r.copyToAll("peer-ca.crt", r.peerCA.Cert)
	r.copyToAll("client-ca.crt", r.clientCA.Cert)
	r.issue(r.peerCA, "peer", "")
	r.issue(r.serverCA, "tls", "")
	r.equipTheTools()
	for _, h := range r.hosts {
		h.Launch()
	}
	for _, h := range r.hosts {
		h.run("until tenure health; do sleep 1; done")
	}
	r.load = startCounterLoad(t.Context(), r.cluster.Nodes, r.login())
	t.Cleanup(func() {
		if err := r.load.finish(); err != nil {
			t.Errorf("a client saw an error: %v", err)
		}
	})
	r.cluster.WaitFor("the load to begin", r.load.progress())
	return r
}

func (r *rotation) copyToAll(name, text string) {
	for _, h := range r.hosts {
		h.write("/etc/tenure/"+name, text)
	}
}

// issue gives each host a certificate and a key, as NAME.crt and NAME.key with a suffix.
func (r *rotation) issue(authority certtest.Identity, name, suffix string) {
	for _, h := range r.hosts {
		id := authority.Issue(h.Name)
		h.write("/etc/tenure/"+name+".crt"+suffix, id.Cert)
		h.write("/etc/tenure/"+name+".key"+suffix, id.Key)
	}
}

func (r *rotation) login() clientLogin {
	own := r.client.TLS
	return clientLogin{password: r.password, tls: &tls.Config{
		RootCAs: certtest.Pool(r.trusted...),
		// Go would withhold one of Certificates if the node does not name its authority.
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &own, nil },
	}}
}

func (r *rotation) equipTheTools() {
	var authorities strings.Builder
	for _, authority := range r.trusted {
		authorities.WriteString(authority.Cert)
	}
	for _, h := range r.hosts {
		h.write("/root/ca.crt", authorities.String())
		h.write("/root/app.crt", r.client.Cert)
		h.write("/root/app.key", r.client.Key)
	}
}

func (r *rotation) moveClients() {
	r.equipTheTools()
	r.load.moveClients(r.login())
}

// runbook reads one, with other names for its files: each of the manual's is followed by the test's.
func (r *rotation) runbook(page, heading string, names ...string) *runbook {
	for _, h := range r.hosts {
		h.names = names
	}
	return parseRunbook(r.t, readFile(r.t, "../docs/"+page), heading)
}

// onEvery takes a step on each host. With signals, one node has taken it before the next host begins.
func (r *rotation) onEvery(book *runbook, number int) {
	script := book.take(number)
	for _, h := range r.hosts {
		before := strings.Count(h.Log(), "reloaded --")
		h.run(script)
		if r.bySignal {
			h.Signal(syscall.SIGHUP)
			r.cluster.WaitFor("a reload", func() error {
				if strings.Count(h.Log(), "reloaded --") == before {
					return fmt.Errorf("%s has logged none", h)
				}
				return nil
			})
		}
	}
}

// onAny takes a step on one host, and lets every client write under what has come of it.
func (r *rotation) onAny(book *runbook, number int) (output string) {
	output = book.step(number, r.hosts[number%len(r.hosts)])[0]
	r.cluster.WaitFor("the load to go on", r.load.progress())
	return output
}

func (r *rotation) rotateTheSecret() {
	r.oldPeerFlags = append(r.oldPeerFlags, []string{"--cluster-secret", r.secret})
	r.secret = rand.Text()
	r.copyToAll("cluster-secret.new", r.secret+"\r\n")
	book := r.runbook("rotation.md", "Rotate the cluster secret")
	r.onEvery(book, 1)
	r.expectOnEveryMember(r.onAny(book, 2), "--cluster-secret", "A, B")
	r.onEvery(book, 3)
	r.expectOnEveryMember(r.onAny(book, 4), "--cluster-secret", "A")
}

func (r *rotation) renew(authority certtest.Identity, name string) {
	r.issue(authority, name, ".new")
	book := r.runbook("rotation.md", "Renew a certificate", "peer.", name+".")
	r.onEvery(book, 1)
	r.onAny(book, 2)
}

// changeAuthority changes the one in NAME-ca.crt. reissue gives out its certificates.
func (r *rotation) changeAuthority(name, flag string, reissue func(certtest.Identity)) {
	subject := rand.Text()
	next := certtest.NewAuthority(subject)
	r.copyToAll(name+"-ca.crt.new", next.Cert)
	book := r.runbook("rotation.md", "Change an authority", "peer-ca", name+"-ca")
	r.onEvery(book, 1)
	r.expectOnEveryMember(r.onAny(book, 2), flag, `".*\), ".*\)`)
	book.step(3)
	reissue(next)
	r.onEvery(book, 4)
	r.expectOnEveryMember(r.onAny(book, 5), flag, `"CN=`+subject+`" \(\w+\)`)
}

func (r *rotation) changeThePeerAuthority() {
	old := r.peerCA.Issue("n4")
	r.changeAuthority("peer", "--peer-ca", func(next certtest.Identity) {
		r.peerCA = next
		r.renew(next, "peer")
	})
	r.oldPeerFlags = append(r.oldPeerFlags, []string{"--peer-cert", writeFile(r.t, old.Cert), "--peer-key", writeFile(r.t, old.Key)})
}

func (r *rotation) changeTheClientsAuthority() {
	old := r.login()
	r.changeAuthority("client", "--tls-client-ca", func(next certtest.Identity) {
		r.clientCA, r.client = next, next.Issue("app")
		r.moveClients()
	})
	r.oldLogins = append(r.oldLogins, old)
}

func (r *rotation) changeTheServersAuthority() {
	r.serverCA = certtest.NewAuthority("new servers")
	r.trusted = append(r.trusted, r.serverCA)
	r.moveClients()
	r.renew(r.serverCA, "tls")
	r.trusted = r.trusted[1:]
	r.moveClients()
}

func (r *rotation) rotateThePassword() {
	r.oldLogins = append(r.oldLogins, clientLogin{password: r.password})
	r.password = rand.Text()
	r.copyToAll("password.new", r.password+"\n")
	book := r.runbook("operations.md", "Rotate the password")
	r.onAny(book, 1)
	book.step(2)
	r.moveClients()
	r.onEvery(book, 3)
	r.onAny(book, 4)
}

// expectOnEveryMember checks the last table that tenure credentials has printed.
func (r *rotation) expectOnEveryMember(output, flag, holds string) {
	r.t.Helper()
	table := output[strings.LastIndex(output, "FLAG "):]
	if rows := regexp.MustCompile(`(?m)^`+flag+` +n\d +\S+ +\S+ +`+holds+`$`).FindAllString(table, -1); len(rows) != len(r.hosts) {
		r.t.Fatalf("not every %s holds %s:\n%s", flag, holds, table)
	}
}

func (r *rotation) ask(h *host, args ...string) string {
	r.t.Helper()
	conn, err := r.login().connect(h.Addr)
	if err != nil {
		r.t.Fatal(err)
	}
	defer conn.Close()
	v, err := conn.Do(args...)
	if err != nil || v.IsError() {
		r.t.Fatal(resptest.Format(v), err)
	}
	return v.Text
}

func (r *rotation) info(h *host) harness.Info { return harness.ParseInfo(r.ask(h, "INFO", "raft")) }

// expectNoHarm leaves it to the harness to notice a process that has ended.
func (r *rotation) expectNoHarm(term string, took time.Duration) {
	if r.load.finish() != nil {
		r.t.FailNow()
	}
	var writes, connections int64
	var slowest time.Duration
	for _, c := range r.load.counters {
		if got := r.ask(r.hosts[0], "GET", c.key); got != strconv.FormatInt(c.acked.Load(), 10) {
			r.t.Errorf("%s is %s after %d acknowledged writes", c.key, got, c.acked.Load())
		}
		writes, slowest = writes+c.acked.Load(), max(slowest, c.slowest)
		if c.reconnects {
			connections += c.acked.Load()
		}
	}
	reloads := 0
	for _, h := range r.hosts {
		if now := r.info(h)["raft_term"]; now != term {
			r.t.Errorf("%s went from term %s to %s", h, term, now)
		}
		log := h.Log()
		reloads += strings.Count(log, "reloaded --")
		for _, unwanted := range []string{"closed connections", "cannot reload", r.password, r.secret} {
			if strings.Contains(log, unwanted) {
				r.t.Errorf("the log of %s has %q", h, unwanted)
			}
		}
	}
	r.t.Logf("%d reloads in %v, under %d writes and %d new connections; the slowest write took %v", reloads, took.Round(time.Millisecond), writes, connections, slowest)
}

func (r *rotation) expectTheOldRefused() {
	for i, old := range r.oldLogins {
		if old.tls == nil {
			old.tls = r.login().tls
		}
		for _, h := range r.hosts {
			conn, err := old.connect(h.Addr)
			if err == nil {
				conn.Close()
				r.t.Errorf("%s admits old login %d", h, i)
			}
		}
	}
	for _, flags := range r.oldPeerFlags {
		joiner := r.cluster.Add("n4", r.cluster.Nodes[:len(r.hosts)]...)
		joiner.Flags = flags
		if flags[0] == "--peer-cert" { // it trusts the members, so that it is they who refuse
			joiner.Flags = slices.Concat(flags, []string{"--peer-ca", writeFile(r.t, r.peerCA.Cert+readFile(r.t, flags[1]))})
		}
		joiner.Start()
		joiner.WaitInfo("to be refused", func(i harness.Info) bool { return strings.Contains(i["raft_waiting"], "--cluster-secret") })
		joiner.Kill()
	}
}

// replaceFile changes a file by a rename.
func replaceFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.Rename(writeFile(t, text), path); err != nil {
		t.Fatal(err)
	}
}
