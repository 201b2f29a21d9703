package credentials

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/internal/certtest"
)

const day = 24 * time.Hour

var expired = certtest.Valid(-2*day, -day)

// watchPeer returns the common name of the certificate that is in use.
func (s *site) watchPeer() *string {
	s.t.Helper()
	inUse := new(string)
	paths := PeerFiles{Cert: s.path("cert"), Key: s.path("key"), CA: s.path("ca")}
	s.must(s.AddPeerTLS(paths, "127.0.0.1", func(own tls.Certificate, _ *x509.CertPool) { *inUse = own.Leaf.Subject.CommonName }))
	return inUse
}

func pair(id certtest.Identity) []string { return []string{"cert", id.Cert, "key", id.Key} }

func TestBadCertificatesDoNotReplaceGoodOnes(t *testing.T) {
	ca, other := certtest.NewAuthority("ca"), certtest.NewAuthority("other")
	old, next := ca.Issue("old"), ca.Issue("next")
	for _, test := range []struct {
		flag  Flag
		cause string
		files []string
	}{
		{PeerCert, "does not match", []string{"key", next.Key}},
		{PeerCert, "is empty", []string{"cert", ""}},
		{PeerCert, "cut short", []string{"cert", next.Cert[:200], "key", next.Key}},
		{PeerCert, "cut short", []string{"cert", next.Cert + ca.Cert[:200], "key", next.Key}},
		{PeerCert, "cut short", []string{"cert", next.Cert + ca.Cert[:7], "key", next.Key}},
		{PeerCert, "own certificate first", []string{"cert", ca.Cert + next.Cert, "key", next.Key}},
		{PeerCert, "expired at", pair(ca.Issue("next", expired))},
		{PeerCert, "is not valid before", pair(ca.Issue("next", certtest.Valid(day, 2*day)))},
		{PeerCert, "unknown authority", pair(other.Issue("next"))},
		{PeerCert, "not 127.0.0.1", pair(ca.Issue("next", func(c *x509.Certificate) { c.IPAddresses = []net.IP{net.IPv6loopback} }))},
		{PeerCert, "key usage", pair(ca.Issue("next", func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth} }))},
		{PeerCA, "unknown authority", []string{"ca", other.Cert}},
		{PeerCA, "damaged or cut short", []string{"ca", strings.Replace(other.Cert, "M", "?", 1) + ca.Cert}},
		{PeerCA, "block 2 of", []string{"ca", ca.Cert + strings.Replace(other.Cert, "MII", "AAA", 1)}},
		{PeerCA, "holds no certificate, but a private key", []string{"ca", ca.Key}},
		{PeerCA, "not UTF-8", []string{"ca", strings.Join(strings.Split(ca.Cert, ""), "\x00")}},
	} {
		s := newSite(t, append(pair(old), "ca", ca.Cert)...)
		inUse := s.watchPeer()
		s.write(test.files...)
		expectLine(t, s.pass(patience), "cannot reload --"+string(test.flag), test.cause)
		for _, status := range s.Statuses() {
			if *inUse != "old" || (status.Failure != "") != (status.Flag == test.flag) {
				t.Errorf("%s: %s is in use, with %+v", test.cause, *inUse, status)
			}
		}
	}
}

func TestTheClientsPortTakesNoCertificateThatClientsWouldRefuse(t *testing.T) {
	ca := certtest.NewAuthority("ca")
	named := func(names ...string) certtest.Option {
		return func(c *x509.Certificate) { c.DNSNames, c.IPAddresses = names, nil }
	}
	forClients := func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth} }
	for _, test := range []struct {
		next  certtest.Identity
		cause string
	}{
		{ca.Issue("next", named("db1.example"), forClients), "does not allow server use"},
		{ca.Issue("next", named("db2.example")), "none of the names of the one in use (db1.example, *.pods.example)"},
		{ca.Issue("next", named("db1.example", "new.example")), ""},
		{ca.Issue("next", named("*.example")), ""},
		{ca.Issue("next", named("*.pods.example")), ""},
	} {
		s := newSite(t, pair(ca.Issue("old", named("db1.example", "*.pods.example")))...)
		config, err := s.AddClientsTLS(ClientsFiles{Cert: s.path("cert"), Key: s.path("key")}, tls.NoClientCert)
		s.must(err)
		s.write(pair(test.next)...)
		expectLine(t, s.hangUp(), test.cause)
		inUse, _ := config.GetCertificate(nil)
		if name := inUse.Leaf.Subject.CommonName; (name == "next") != (test.cause == "") {
			t.Errorf("after a certificate for %q, %s is in use", test.next.TLS.Leaf.DNSNames, name)
		}
	}
}

func TestACertificateAndItsKeyMayArriveApartAndAsWindowsSavesThem(t *testing.T) {
	ca := certtest.NewAuthority("ca")
	s, next := newSite(t, append(pair(ca.Issue("old")), "ca", ca.Cert)...), ca.Issue("next")
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\r\n") }
	s.watchPeer()
	s.write("cert", windows(next.Cert))
	expectLine(t, s.pass(patience/2))
	s.write("key", windows(next.Key))
	expectLine(t, s.pass(time.Second), "reloaded --peer-cert", "CN=next")
	s.write("ca", windows(certtest.NewAuthority("other", expired).Cert)+windows(ca.Cert))
	expectLine(t, s.pass(time.Second), "reloaded --peer-ca", "CN=other", "CN=ca")
}

func TestACertificateThatCameEarlyIsLoadedWhenItsTimeComes(t *testing.T) {
	ca := certtest.NewAuthority("ca")
	s := newSite(t, append(pair(ca.Issue("old")), "ca", ca.Cert)...)
	s.watchPeer()
	s.write(pair(ca.Issue("next", certtest.Valid(time.Hour, 100*day)))...)
	expectLine(t, s.pass(time.Minute), "is not valid before")
	expectLine(t, s.pass(time.Hour), "reloaded --peer-cert")
}

func TestANodeStartsWithFlawsAndSaysSo(t *testing.T) {
	ca := certtest.NewAuthority("ca")
	s := newSite(t, append(pair(ca.Issue("old")), "ca", ca.Cert+ca.Cert[:100])...)
	s.watchPeer()
	expectLine(t, s.pass(time.Hour), "started with a file that a reload would refuse", "cut short")
}

func TestTheHolderIsRemindedBeforeAndAfterTheEnd(t *testing.T) {
	ca := certtest.NewAuthority("ca")
	s := newSite(t, append(pair(ca.Issue("n1", certtest.Valid(-time.Hour, 90*day))), "ca", ca.Cert)...)
	s.watchPeer()
	expectLine(t, s.pass(75*day))
	expectLine(t, s.pass(1*day+time.Hour), "WARN", "renew --peer-cert", "CN=n1", "expires at")
	expectLine(t, s.pass(time.Hour))
	s.now = s.now.Add(14 * day)
	expectLine(t, s.pass(time.Minute), "ERROR", "renew --peer-cert", "CN=n1", "expired at")
	expectLine(t, s.pass(time.Minute))
	expectLine(t, s.pass(remindOfExpiry), "expired at")
}

func TestWhichEndCounts(t *testing.T) {
	retiring, ca := certtest.NewAuthority("retiring", certtest.Valid(-day, day)), certtest.NewAuthority("ca")
	middle := ca.Issue("middle", certtest.CanSign, certtest.Valid(-day, 50*day))
	own := middle.Issue("n1")
	s := newSite(t, "cert", own.Cert+middle.Cert, "key", own.Key, "ca", retiring.Cert+ca.Cert)
	s.watchPeer()
	_, err := s.AddClientsTLS(ClientsFiles{Cert: s.path("cert"), Key: s.path("key"), CA: s.path("ca")}, tls.RequireAndVerifyClientCert)
	s.must(err)
	var got strings.Builder
	for _, status := range s.Statuses() {
		fmt.Fprint(&got, status.Flag, " ", status.Ends.Subject, "; ")
	}
	if want := "peer-cert CN=middle; peer-ca CN=ca; tls-cert CN=middle; tls-client-ca CN=retiring; "; got.String() != want {
		t.Errorf("got %s, want %s", &got, want)
	}
}

// handshake returns the server's view of a handshake. The client gets a ticket for the next.
func handshake(server, client *tls.Config) (resumed bool, err error) {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return false, err
	}
	defer ln.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		conn, err := tls.Dial("tcp", ln.Addr().String(), client)
		if err == nil {
			_, _ = conn.Read(make([]byte, 1))
			conn.Close()
		}
	}()
	raw, err := ln.Accept()
	if err != nil {
		return false, err
	}
	conn := tls.Server(raw, server)
	err = conn.Handshake()
	conn.Close()
	<-done
	return conn.ConnectionState().DidResume, err
}

func TestASessionIsNotResumedOnceItsAuthorityIsRemoved(t *testing.T) {
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		own, old := certtest.NewAuthority("own"), certtest.NewAuthority("old")
		s := newSite(t, append(pair(own), "ca", old.Cert)...)
		server, err := s.AddClientsTLS(ClientsFiles{Cert: s.path("cert"), Key: s.path("key"), CA: s.path("ca")}, tls.RequireAndVerifyClientCert)
		s.must(err)
		client := &tls.Config{
			MaxVersion: version, RootCAs: certtest.Pool(own), Certificates: []tls.Certificate{old.Issue("app").TLS},
			ClientSessionCache: tls.NewLRUClientSessionCache(1),
		}
		for _, want := range []bool{false, true} {
			resumed, err := handshake(server, client)
			if resumed != want || err != nil {
				t.Fatalf("resumed is %v, with %v", resumed, err)
			}
		}
		s.write("ca", own.Cert)
		expectLine(t, s.hangUp(), "reloaded --tls-client-ca")
		if _, err := handshake(server, client); err == nil {
			t.Errorf("%s still admits the client", tls.VersionName(version))
		}
	}
}

func TestRefusalsNameTheCertificateThatIsOutOfDateAndAreLimited(t *testing.T) {
	s, log := newSite(t), new(ExpiryLog)
	refuse := func(ca, client certtest.Identity) string {
		_, err := client.TLS.Leaf.Verify(x509.VerifyOptions{Roots: certtest.Pool(ca)})
		log.Note(s.logger(), &tls.CertificateVerificationError{Err: err}, "client", "10.0.0.1:5")
		return s.logged()
	}
	ca, oldCA := certtest.NewAuthority("ca"), certtest.NewAuthority("old ca", expired)
	app := ca.Issue("app", expired)
	expectLine(t, refuse(ca, app), "client=10.0.0.1:5", "CN=app", "expired at "+app.TLS.Leaf.NotAfter.Format(time.RFC3339))
	expectLine(t, refuse(ca, app))
	expectLine(t, refuse(oldCA, oldCA.Issue("app")), "CN=old ca")
	expectLine(t, refuse(oldCA, ca.Issue("stranger")))
	var lines []string
	for range 2 * maxRefusals {
		lines = append(lines, refuse(ca, ca.Issue(strings.Repeat("x", 5000), expired)))
	}
	all := strings.Join(lines, "")
	if strings.Count(all, "\n") != maxRefusals-2 || len(all) > maxRefusals*500 {
		t.Errorf("the log has %d lines in %d bytes", strings.Count(all, "\n"), len(all))
	}
	if other := errors.New("other"); !errors.Is(Explain(other), other) {
		t.Error("another error was replaced")
	}
}
