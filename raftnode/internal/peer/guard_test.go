package peer

import (
	"errors"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/internal/certtest"
)

func startGuarded(t *testing.T, id ID, credentials *Guard) (*Network, Endpoint) {
	t.Helper()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	guard := new(Guard)
	guard.Replace(credentials)
	n := New(ln, Config{Host: testHost{self: Greeting{ID: id, Cluster: "ours"}}, Guard: guard, Timeout: time.Minute, Logger: slog.New(slog.DiscardHandler)})
	double.Handle(n, twice)
	n.Serve()
	t.Cleanup(n.Close)
	return n, Endpoint{ID: id, Addr: ln.Addr().String()}
}

// secretGuards returns a Guard for each name, whose letters are its secrets.
func secretGuards(t *testing.T, names ...string) map[string]*Guard {
	t.Helper()
	guards := map[string]*Guard{}
	for _, name := range names {
		guard, err := SecretGuard(strings.Split(name, "")...)
		if err != nil {
			t.Fatal(err)
		}
		guards[name] = guard
	}
	return guards
}

func TestNodesConnectIfTheyShareAnySecret(t *testing.T) {
	guards := secretGuards(t, "a", "b", "ab", "ba", "cb")
	for calleeHas, calleeGuard := range guards {
		_, at := startGuarded(t, "n2/b", calleeGuard)
		for callerHas, callerGuard := range guards {
			caller, _ := startGuarded(t, "n1/a", callerGuard)
			_, err := double.Call(t.Context(), caller, at, 1)
			if shared := strings.ContainsAny(callerHas, calleeHas); shared && err != nil || !shared && !errors.Is(err, errOtherSecret) {
				t.Errorf("%s calls %s: %v", callerHas, calleeHas, err)
			}
		}
	}
}

func TestRemovingACredentialClosesOnlyTheConnectionsOfThoseWhoHaveNoOther(t *testing.T) {
	secrets := secretGuards(t, "a", "ab", "b")
	oldCA, newCA := certtest.NewAuthority("old"), certtest.NewAuthority("new")
	for name, guards := range map[string]struct{ old, both, fresh *Guard }{
		"secret": {secrets["a"], secrets["ab"], secrets["b"]},
		"authority": {
			CertificateGuard(oldCA.Issue("n").TLS, certtest.Pool(oldCA)),
			CertificateGuard(newCA.Issue("n").TLS, certtest.Pool(oldCA, newCA)),
			CertificateGuard(newCA.Issue("n").TLS, certtest.Pool(newCA)),
		},
	} {
		t.Run(name, func(t *testing.T) {
			connect := func(from *Network, to Endpoint) *conn {
				_, c, err := from.connect(t.Context(), to, Control)
				if err != nil {
					t.Fatal(err)
				}
				return c
			}
			node, nodeAt := startGuarded(t, "n1/a", guards.old)
			member, memberAt := startGuarded(t, "n2/b", guards.old)
			behind, behindAt := startGuarded(t, "n3/c", guards.old)
			namesake, _ := startGuarded(t, "n2/b", guards.old) // the member must not vouch for it
			connect(member, nodeAt)
			connect(behind, nodeAt)
			connect(namesake, nodeAt)
			toMember, toBehind := connect(node, memberAt), connect(node, behindAt)

			member.cfg.Guard.Replace(guards.both)
			node.cfg.Guard.Replace(guards.fresh)
			node.recheck(t.Context())
			node.recheck(t.Context())
			if toMember.broken.Load() || !toBehind.broken.Load() {
				t.Errorf("closed to the member: %v, and to the node that is behind: %v", toMember.broken.Load(), toBehind.broken.Load())
			}
			fromMember := member.link(linkKey{"n1", Control}).conn
			for from, admitted := range map[*Network]bool{member: true, behind: false, namesake: false} {
				if _, err := double.Call(t.Context(), from, nodeAt, 1); (err == nil) != admitted {
					t.Errorf("a call from %s: %v", from.cfg.Host.Greet().ID, err)
				}
			}
			if connect(member, nodeAt) != fromMember {
				t.Error("the member had to connect again")
			}
		})
	}
}

func TestACallerNamesAnExpiredCertificate(t *testing.T) {
	ca := certtest.NewAuthority("ca")
	caller, _ := startGuarded(t, "n1/a", CertificateGuard(ca.Issue("n1").TLS, certtest.Pool(ca)))
	_, at := startGuarded(t, "n2/b", CertificateGuard(ca.Issue("n2", certtest.Valid(-time.Hour, -time.Minute)).TLS, certtest.Pool(ca)))
	_, err := double.Call(t.Context(), caller, at, 1)
	if err == nil || !strings.Contains(err.Error(), `"CN=n2"`) || !strings.Contains(err.Error(), "expired at") {
		t.Errorf("got %v", err)
	}
}
