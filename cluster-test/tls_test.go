package clustertest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// An identity is a certificate for loopback that is its own authority.
type identity struct {
	cert, key string // paths
	tls       tls.Certificate
}

func newIdentity(t *testing.T) identity {
	t.Helper()
	return certify(t, x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}})
}

// certify makes an identity with the names of a template instead.
func certify(t *testing.T, template x509.Certificate) identity {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(nil)
	template.NotAfter, template.IsCA, template.BasicConstraintsValid = time.Now().Add(time.Hour), true, true
	cert, err := x509.CreateCertificate(rand.Reader, &template, &template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	save := func(kind string, der []byte) string {
		return writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return identity{save("CERTIFICATE", cert), save("PRIVATE KEY", key), tls.Certificate{Certificate: [][]byte{cert}, PrivateKey: private}}
}

func (i identity) peerFlags() []string {
	return []string{"--peer-cert", i.cert, "--peer-key", i.key, "--peer-ca", i.cert}
}

func TestClientsUseTLS(t *testing.T) {
	t.Parallel()
	id := newIdentity(t)
	c := harness.New(t, harness.Options{Nodes: 1, Password: "pw", Flags: []string{"--tls-cert", id.cert, "--tls-key", id.key}})
	n, url := c.Nodes[0], "rediss://:pw@"+c.Nodes[0].Addr
	n.Launch()
	c.WaitFor("it to be ready", func() error { return tenure(t, "health", "--addr", url, "--cacert", id.cert).Run() })
	fail(t, "unknown authority", "status", "--addr", url)
	fail(t, "rediss://", "status", "--addr", n.Addr)

	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(readFile(t, id.cert)))
	rdb := redis.NewClient(&redis.Options{Addr: n.Addr, Password: "pw", TLSConfig: &tls.Config{RootCAs: trusted}, MaxRetries: -1, ReadTimeout: harness.Timeout})
	defer rdb.Close()
	// A wait that ends interrupts a read, which must leave the connection whole.
	conn, value := rdb.Conn(), strings.Repeat(large, 200)
	defer conn.Close()
	if err := conn.Do(t.Context(), "BLPOP", "list", "0.01").Err(); !errors.Is(err, redis.Nil) {
		t.Fatal(err)
	}
	conn.Set(t.Context(), "k", value, 0)
	if got, err := conn.Get(t.Context(), "k").Result(); got != value {
		t.Fatalf("got %d bytes, %v", len(got), err)
	}
	n.Terminate()
}

func TestTheHealthCheckFindsItsNodeByTheirEnvironment(t *testing.T) {
	t.Parallel()
	names := x509.Certificate{DNSNames: []string{"*.db.example"}}
	id, other := certify(t, names), certify(t, names)
	c := harness.New(t, harness.Options{Nodes: 1, Password: "pw", Flags: []string{"--tls-cert", id.cert, "--tls-key", id.key, quickElection}})
	n := c.Nodes[0]
	n.Launch()
	health := func(cert string, more ...string) []string {
		return append([]string{"health", "TENURE_LISTEN=" + n.Addr, "TENURE_REQUIREPASS=pw", "TENURE_TLS_CERT=" + cert}, more...)
	}
	c.WaitFor("it to be healthy", func() error { return tenure(t, health(id.cert)...).Run() })
	_, port, _ := net.SplitHostPort(n.Addr)
	succeed(t, health(writeFile(t, readFile(t, id.key)+readFile(t, id.cert)), "TENURE_LISTEN=0.0.0.0:"+port)...)

	fail(t, "its certificate is not the one in TENURE_TLS_CERT", health(other.cert)...)
	succeed(t, health(other.cert, "TENURE_CACERT="+id.cert)...) // as when the file has been renewed
	fail(t, "unknown authority", health(id.cert, "TENURE_CACERT="+other.cert)...)
	fail(t, "failed to verify certificate", health(id.cert, "--addr", "rediss://"+n.Addr)...)
	fail(t, "holds no certificate", health(id.key)...)
	fail(t, "TENURE_LISTEN: address 6379: missing port", health(id.cert, "TENURE_LISTEN=6379")...)
}

// greet sends a peer's handshake, and returns whatever comes back.
func greet(t *testing.T, conn net.Conn, body string) string {
	t.Helper()
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(harness.Timeout))
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16([]byte("TENURE-PEER-1"), uint16(len(body))), body...))
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

func dialTCP(t *testing.T, addr string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func TestWithoutCredentialsNothingOnThePeerPortWorks(t *testing.T) {
	t.Parallel()
	const probe = `{"channel":"probe"}`
	expectPhrases(t, greet(t, dialTCP(t, loneNode(t).PeerAddr), probe), `"id":"n1/`) // as an open port answers

	other := newIdentity(t)
	for name, flags := range map[string]struct{ right, wrong []string }{
		"secret":      {[]string{"--cluster-secret-file", writeFile(t, clusterSecret+"\n")}, []string{"--cluster-secret", clusterSecret + "!"}},
		"certificate": {newIdentity(t).peerFlags(), other.peerFlags()},
	} {
		t.Run(name, func(t *testing.T) {
			c := harness.Start(t, harness.Options{Nodes: 2, Flags: flags.right})
			n := c.Nodes[0]
			n.Expect("SET k v", "OK")
			info := n.Info()
			for _, channel := range []string{"probe", "join", "raft", "calls"} {
				hello := fmt.Sprintf(`{"channel":%q,"cluster":%q,"from":"n2/x","to":"n1/%s","addr":"127.0.0.1:1"}`, channel, info["raft_cluster_id"], info["raft_incarnation"])
				for how, conn := range map[string]net.Conn{
					"plainly":                  dialTCP(t, n.PeerAddr),
					"without a certificate":    tls.Client(dialTCP(t, n.PeerAddr), &tls.Config{InsecureSkipVerify: true}),
					"with another certificate": tls.Client(dialTCP(t, n.PeerAddr), &tls.Config{InsecureSkipVerify: true, Certificates: []tls.Certificate{other.tls}}),
				} {
					if answer := greet(t, conn, hello); strings.Contains(answer, "TENURE") {
						t.Errorf("%s, %s, is answered %q", channel, how, answer)
					}
				}
			}

			joiner := c.Add("n3", n)
			for _, joiner.Flags = range [][]string{nil, flags.wrong} {
				joiner.Start()
				joiner.WaitInfo("to be refused", func(i harness.Info) bool {
					return strings.Contains(i["raft_waiting"], "--cluster-secret") || strings.Contains(i["raft_waiting"], "unknown authority")
				})
				joiner.Kill()
			}
			joiner.Flags = flags.right
			c.StartAll()
			joiner.Expect("GET k", "v")
		})
	}
}

func TestAnUnprotectedPortNeedsAnOutrightFlag(t *testing.T) {
	t.Parallel()
	loneNode(t, "--sentinel-listen=0.0.0.0:0", "--insecure").Expect("PING", "PONG")
}
