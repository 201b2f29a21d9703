package clustertest

import (
	"crypto/tls"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/certtest"
)

func TestANodeWithBadFilesServesOnAndIsHealthy(t *testing.T) {
	t.Parallel()
	ca := certtest.NewAuthority("ca")
	own, app := ca.Issue("n1"), ca.Issue("app")
	cert, password, caFile, web := writeFile(t, own.Cert), writeFile(t, "pw"), writeFile(t, ca.Cert), harness.FreeAddr(t)
	c := harness.New(t, harness.Options{Nodes: 1, Flags: []string{
		quickElection, "--http-listen", web, "--requirepass-file", password, "--tls-cert", cert, "--tls-key", writeFile(t, own.Key), "--tls-client-ca", caFile,
	}})
	n := c.Nodes[0]
	n.Launch()
	asApp := []string{"--addr", n.Addr, "--password=pw", "--cacert", caFile, "--cert", writeFile(t, app.Cert), "--key", writeFile(t, app.Key)}
	c.WaitFor("it to be ready", func() error { return tenure(t, append([]string{"health"}, asApp...)...).Run() })
	expectHealthy := func() {
		if runtime.GOOS == "linux" {
			succeed(t, "health", "TENURE_LISTEN="+n.Addr, "TENURE_TLS_CERT="+cert, "TENURE_REQUIREPASS_FILE="+password)
		}
	}
	expectHealthy() // without a client's certificate
	fail(t, "asking", "health", "TENURE_LISTEN="+n.Addr, "TENURE_TLS_CERT="+cert, "TENURE_REQUIREPASS_FILE="+writeFile(t, "pw"))

	replaceFile(t, cert, ca.Issue("for another key").Cert)
	expectHealthy()
	replaceFile(t, password, "")
	n.Signal(syscall.SIGHUP)
	n.WaitLog("cannot reload --tls-cert", "does not match")
	n.WaitLog("cannot reload --requirepass-file", password+" is empty")
	expectHealthy()
	expectPhrases(t, succeed(t, append([]string{"status"}, asApp...)...), "n1 keeps its old --tls-cert", "n1 keeps its old --requirepass")
	fail(t, "n1 keeps its old --tls-cert", append([]string{"credentials"}, asApp...)...)
	fail(t, "nothing was changed: n1 keeps its old --requirepass", append([]string{"password", "clear"}, asApp...)...)

	end := own.TLS.Leaf.NotAfter.Unix()
	_, metrics := get(t, "http://"+web+"/metrics")
	expectPhrases(t, metrics, `tenure_reload_failed{file="tls-cert"} 1`, `tenure_reload_failed{file="tls-client-ca"} 0`,
		`tenure_certificate_expiry_timestamp_seconds{certificate="tls-cert"} `+strconv.FormatFloat(float64(end), 'g', -1, 64))
	conn, err := clientLogin{&tls.Config{RootCAs: certtest.Pool(ca), Certificates: []tls.Certificate{app.TLS}}, "pw"}.connect(n.Addr)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	info, _ := conn.Do("INFO", "server")
	expectPhrases(t, harness.ParseInfo(info.Text)["credential_tls_cert"], fmt.Sprint("reload_failed=1,expires=", end))

	n.Kill()
	fail(t, "TENURE_TLS_CERT", "health", "TENURE_LISTEN="+n.Addr, "TENURE_TLS_CERT="+password, "TENURE_REQUIREPASS_FILE="+password)
}

func TestAnExpiredCertificateIsNamedOnBothSidesAndCanBeReplaced(t *testing.T) {
	t.Parallel()
	ca, past := certtest.NewAuthority("ca"), certtest.Valid(-time.Hour, -time.Minute)
	good, expired, app := ca.Issue("good"), ca.Issue("stale", past), ca.Issue("app", past)
	named := func(id certtest.Identity) []string {
		return []string{"CN=" + id.TLS.Leaf.Subject.CommonName, "expired at " + id.TLS.Leaf.NotAfter.Format(time.RFC3339)}
	}
	caFile := writeFile(t, ca.Cert)
	c := harness.New(t, harness.Options{Nodes: 2, Flags: []string{"--founding-delay=0"}})
	var cert, key string
	for i, id := range []certtest.Identity{good, expired} {
		cert, key = writeFile(t, id.Cert), writeFile(t, id.Key)
		c.Nodes[i].Flags = append(c.Nodes[i].Flags, "--peer-cert", cert, "--peer-key", key, "--peer-ca", caFile,
			"--tls-cert", cert, "--tls-key", key, "--tls-client-ca", caFile, "--tls-auth-clients=optional")
		c.Nodes[i].Launch()
	}
	other, holder := c.Nodes[0], c.Nodes[1]
	holder.WaitLog(append(named(expired), "renew --peer-cert")...)
	holder.WaitLog(append(named(expired), "renew --tls-cert")...)
	other.WaitLog(append(named(expired), "refused a peer")...)
	expectPhrases(t, fail(t, "asking "+holder.Addr, "status", "--addr", holder.Addr, "--cacert", caFile), named(expired)...)

	_, _ = clientLogin{tls: &tls.Config{RootCAs: certtest.Pool(ca), Certificates: []tls.Certificate{app.TLS}}}.connect(other.Addr)
	other.WaitLog(append(named(app), "refused a client")...)
	expectPhrases(t, fail(t, "--cert", "status", "--addr", other.Addr, "--cacert", caFile, "--cert", writeFile(t, app.Cert), "--key", writeFile(t, app.Key)), named(app)...)

	replaceFile(t, cert, good.Cert)
	replaceFile(t, key, good.Key)
	c.WaitFor("the cluster to form", func() error { return tenure(t, "health", "--addr", holder.Addr, "--cacert", caFile).Run() })
	if times := strings.Count(other.Log(), "refused a peer"); times != 1 {
		t.Errorf("%s has named the certificate %d times", other, times)
	}
}

func TestSecretsInFlagsAreRotatedByASecondOne(t *testing.T) {
	t.Parallel()
	const next = "the secret that comes next"
	c := harness.New(t, harness.Options{Flags: []string{steadyLeader, "--founding-delay=0"}})
	for i, secrets := range [][]string{
		{"--cluster-secret", clusterSecret, "--second-cluster-secret", next},
		{"--cluster-secret-file", writeFile(t, next+"\n"+clusterSecret)},
		{"--cluster-secret", next},
	} {
		c.Nodes[i].Flags = append(c.Nodes[i].Flags, secrets...)
	}
	c.StartAll()
	const differ = "The members differ in --cluster-secret: A and B on n1, n2; B on n3."
	for tool, fails := range map[string]bool{"status": false, "credentials": true} {
		c.WaitFor("n1 to hear from the others", func() error {
			output, err := tenure(t, tool, "--addr", c.Nodes[0].Addr).CombinedOutput()
			if !strings.Contains(string(output), differ) || (err != nil) != fails {
				return errors.Join(fmt.Errorf("tenure %s says %s", tool, output), err)
			}
			return nil
		})
	}
}

func TestDevReloadsItsPassword(t *testing.T) {
	t.Parallel()
	port, password := adjacentPorts(t), writeFile(t, "first")
	run := startPiped(t, tenure(t, "dev", "--port", strconv.Itoa(port), "--console-listen=", "--requirepass-file", password, "--log-level=info"))
	run.readUntil("Ctrl-C")
	replaceFile(t, password, "second")
	run.readUntil("reloaded --requirepass-file")
	addr := fmt.Sprint("127.0.0.1:", port+2)
	fail(t, "WRONGPASS", "status", "--addr", addr, "--password=first")
	succeed(t, "member", "list", "--addr", addr, "--password=second")
	run.stop(syscall.SIGTERM)
}
