package clustertest

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

func certifyUser(t *testing.T, name string) identity {
	t.Helper()
	return certify(t, x509.Certificate{Subject: pkix.Name{CommonName: name}})
}

func TestClientsLogInByCertificate(t *testing.T) {
	t.Parallel()
	server, admin, ada, forged := newIdentity(t), certifyUser(t, "default"), certifyUser(t, "ada"), certifyUser(t, "default")
	sentinel, console := harness.FreeAddr(t), harness.FreeAddr(t)
	c := harness.New(t, harness.Options{Nodes: 1, Password: "pw", Flags: []string{
		"--tls-cert", server.cert, "--tls-key", server.key, "--tls-client-ca", writeFile(t, readFile(t, admin.cert)+readFile(t, ada.cert)),
		"--tls-auth-clients-user", "cn", "--sentinel-listen", sentinel, "--console-listen", console, quickElection,
	}})
	n := c.Nodes[0]
	n.Launch()
	tool := func(id identity, args ...string) []string {
		return slices.Concat(args, []string{"--addr", n.Addr, "--cacert", server.cert, "--cert", id.cert, "--key", id.key})
	}
	c.WaitFor("it to be ready", func() error { return tenure(t, tool(admin, "health")...).Run() })
	dialTCP(t, n.Addr) // never begins its handshake, and must hold nobody up

	fail(t, "give --cert and --key", "status", "--addr", n.Addr, "--cacert", server.cert, "TENURE_PASSWORD=pw")
	fail(t, `may have refused the certificate of "default"`, tool(forged, "status")...)
	fail(t, `To log in by the certificate of "ada"`, tool(ada, "status")...)
	fail(t, "give both --cert and --key", "status", "--addr", n.Addr, "--cert", ada.cert)
	fail(t, "--cert needs TLS", "status", "--addr", n.Addr, "--cert", ada.cert, "--key", ada.key)
	succeed(t, tool(ada, "status", "TENURE_PASSWORD=pw")...)

	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(readFile(t, server.cert)))
	as := func(id identity) *tls.Config {
		return &tls.Config{RootCAs: trusted, ServerName: "127.0.0.1", Certificates: []tls.Certificate{id.tls}}
	}
	converse := func(addr string, id identity, line, want string) {
		t.Helper()
		conn := resptest.NewConn(tls.Client(dialTCP(t, addr), as(id)))
		send(t, conn, line)
		expectReply(t, conn, want)
	}
	converse(n.Addr, admin, "ACL SETUSER ada on ~* +@all", "OK")
	converse(n.Addr, ada, "FLUSHDB", "OK")
	n.WaitLog("user=ada", "command=FLUSHDB")
	converse(n.Addr, ada, "CONFIG SET tls-auth-clients yes tls-auth-clients-user CN", "OK") // as they are
	converse(sentinel, ada, "PING", "PONG")

	browser := &http.Client{Transport: &http.Transport{TLSClientConfig: as(ada), DisableKeepAlives: true}}
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "https://"+console+"/api/login", strings.NewReader("{}"))
	request.Header.Set("Content-Type", "application/json")
	response, err := browser.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	expectPhrases(t, string(body), `"user":"ada"`)
}

func TestALoginByCertificateNeedsAnAuthority(t *testing.T) {
	t.Parallel()
	serve := []string{"serve", "--listen=127.0.0.1:0", "--peer-listen=127.0.0.1:0"}
	fail(t, "--tls-auth-clients-user needs --tls-client-ca", append(serve, "--tls-auth-clients-user=CN")...)
	fail(t, `"SAN" is not CN or off`, append(serve, "--tls-auth-clients-user=SAN")...)
}
