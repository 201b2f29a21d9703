package protocol

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/fsmtest"
)

// A certifiedListener gives each connection the state of a finished TLS handshake.
type certifiedListener struct {
	net.Listener
	state tls.ConnectionState
}

type certifiedConn struct {
	net.Conn
	state tls.ConnectionState
}

func (l certifiedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return certifiedConn{conn, l.state}, err
}

func (c certifiedConn) ConnectionState() tls.ConnectionState { return c.state }

func verifiedAs(commonNames ...string) tls.ConnectionState {
	var subject pkix.Name
	for _, name := range commonNames {
		subject.Names = append(subject.Names, pkix.AttributeTypeAndValue{Type: commonNameType, Value: name})
	}
	chain := []*x509.Certificate{{Subject: subject}}
	return tls.ConnectionState{PeerCertificates: chain, VerifiedChains: [][]*x509.Certificate{chain}}
}

// dialCertified starts a server with that configuration, and connects with that state.
func dialCertified(t *testing.T, cfg Config, node Node, state tls.ConnectionState) *testClient {
	t.Helper()
	cfg.LoginByCommonName = true
	return startOn(t, certifiedListener{listen(t), state}, cfg, node).dial(t)
}

func (n *fakeNode) setUser(rules string) {
	n.drive(func(d *fsmtest.Driver) { d.Do(strings.Fields("ACL SETUSER " + rules)...) })
}

func nodeWithUsers() *fakeNode {
	node := newFakeNode()
	node.status.Ready = true
	node.setUser("ada on ~* +@all")
	node.setUser("bob off ~* +@all")
	return node
}

func TestACertificateLogsItsUserIn(t *testing.T) {
	c := dialCertified(t, withPassword("pw"), nodeWithUsers(), verifiedAs("ada", "bob"))
	c.send(multibulk("SET", "k", strings.Repeat("v", 100_000))) // more than an anonymous client may send
	c.expect("+OK")
	c.converse("HELLO 2", greeting(2), "AUTH nope", wrongPass, "ACL WHOAMI", "$3 ada", "CONFIG GET tls-auth-clients-user", "*2 $21 tls-auth-clients-user $2 CN",
		"AUTH pw", "+OK", "ACL WHOAMI", "$7 default", "RESET", "+RESET", "PING", noAuth)
	dialCertified(t, withPassword("pw"), nodeWithUsers(), verifiedAs("default")).converse("PING", "+PONG")

	sentinel := withPassword("pw")
	sentinel.Sentinel = true
	dialCertified(t, sentinel, nodeWithUsers(), verifiedAs("ada")).converse("PING", "+PONG")
	startOn(t, certifiedListener{listen(t), verifiedAs("ada")}, withPassword("pw"), nodeWithUsers()).dial(t).converse("PING", noAuth)
}

func TestACertificateWithoutAUserLogsNobodyIn(t *testing.T) {
	for name, test := range map[string]struct {
		state  tls.ConnectionState
		denied string
	}{
		"unknown":    {verifiedAs("eve"), "1"},
		"off":        {verifiedAs("bob"), "1"},
		"nameless":   {verifiedAs(), "0"},
		"unverified": {tls.ConnectionState{PeerCertificates: verifiedAs("ada").PeerCertificates}, "0"},
	} {
		t.Run(name, func(t *testing.T) {
			c := dialCertified(t, withPassword("pw"), nodeWithUsers(), test.state)
			c.converse("PING", noAuth, "HELLO", "-"+errHelloNoAuth.Error(), "AUTH pw", "+OK")
			wantFields(t, c, "stats", "acl_access_denied_tls_cert:"+test.denied)
			if log := c.do("ACL LOG"); strings.Contains(log, "tls-cert") != (test.denied == "1") {
				t.Errorf("ACL LOG has %s", log)
			}
			dialCertified(t, Config{}, nodeWithUsers(), test.state).converse("ACL WHOAMI", "$7 default")
		})
	}
}

func TestALoginByCertificateWithoutALeaderIsCheckedAgain(t *testing.T) {
	node := nodeWithUsers()
	node.failWith("CLUSTERDOWN")
	c := dialCertified(t, withPassword("pw"), node, verifiedAs("ada"))
	c.converse("ACL WHOAMI", "$3 ada", "GET k", clusterDown)
	node.setUser("ada off") // by an entry that had been committed all along
	node.failWith("")
	c.converse("GET k", noAuth)
}

func TestACertificateWaitsForALeaderThatKnowsItsUser(t *testing.T) {
	unsure := "-" + errCertificateUnsure.Error()
	for name, test := range map[string]struct {
		cfg   Config
		local string
	}{"password": {withPassword("pw"), unsure}, "open": {Config{}, "+PONG"}} {
		t.Run(name, func(t *testing.T) {
			node := newFakeNode() // which is never ready, so that only a command makes it catch up
			node.failWith("CLUSTERDOWN")
			c := dialCertified(t, test.cfg, node, verifiedAs("eve"))
			c.converse("PING", test.local, "SET k v", unsure)
			node.setUser("eve on ~* +get +acl|whoami")
			node.failWith("")
			c.converse("SET k v", "-NOPERM User eve has no permissions to run the 'set' command", "ACL WHOAMI", "$3 eve")
		})
	}

	node := newFakeNode()
	node.failWith("CLUSTERDOWN")
	c := dialCertified(t, withPassword("pw"), node, verifiedAs("eve"))
	c.converse("HELLO", unsure)
	node.failWith("")
	c.converse("HELLO", "-"+errHelloNoAuth.Error(), "GET k", noAuth)
}
