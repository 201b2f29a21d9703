package peer

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/internal/credentials"
)

// A Guard makes both ends of a connection prove that they are members, before anything else
// is read. It is TLS 1.3, so what follows is encrypted too. A nil Guard does neither.
// The zero Guard is only for a call of Replace.
type Guard struct{ trust atomic.Pointer[trust] }

// A trust is the credentials that a Guard has at one time.
type trust struct {
	server *tls.Config
	// client returns the configuration for one connection.
	client func() *tls.Config
	// admits reports whether the certificates that a peer proved at some time would have admitted it then.
	admits func(chain []*x509.Certificate, at time.Time) bool
}

func newGuard(t *trust) *Guard {
	g := new(Guard)
	g.trust.Store(t)
	return g
}

// Replace gives g the credentials of another Guard, for all further connections. An open connection is
// closed if they would not have admitted it, unless its peer passes a new handshake.
func (g *Guard) Replace(next *Guard) { g.trust.Store(next.trust.Load()) }

// CertificateGuard admits those who hold a certificate from one of the authorities. That
// of a node that is dialled must also name its host.
func CertificateGuard(own tls.Certificate, authorities *x509.CertPool) *Guard {
	cfg := &tls.Config{
		MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true, Certificates: []tls.Certificate{own},
		RootCAs: authorities, ClientCAs: authorities, ClientAuth: tls.RequireAndVerifyClientCert,
	}
	return newGuard(&trust{server: cfg, client: cfg.Clone, admits: func(chain []*x509.Certificate, at time.Time) bool {
		_, err := chain[0].Verify(x509.VerifyOptions{
			Roots: authorities, Intermediates: credentials.Pool(chain[1:]), CurrentTime: at, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
		})
		return err == nil
	}})
}

// stretching slows down guesses at a secret, for which the public key is all it takes.
const stretching = 100_000

// askSecond is the application protocol by which a caller asks a node to prove its second secret.
// An earlier release ignores it.
const askSecond = "tenure-second-secret"

var (
	errOtherSecret = errors.New("it has another --cluster-secret")
	errNoSecret    = errors.New("it has a certificate in place of a --cluster-secret. That is a client port with TLS, or a peer port with --peer-cert")
)

// SecretGuard admits those who know one of the secrets, of which there are one or two. A secret is never
// sent. Every member derives the same key from it, and accepts no other.
//
// Two nodes connect if they share any secret. The one that is dialled proves its first, or its second if
// it is asked to, and the caller answers with the same one.
func SecretGuard(secrets ...string) (*Guard, error) {
	var keys secretKeys
	for _, secret := range secrets {
		key, err := deriveKey(secret)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return newGuard(&trust{server: keys.server(), client: keys.client, admits: func(chain []*x509.Certificate, _ time.Time) bool {
		_, err := keys.match(chain[0])
		return err == nil
	}}), nil
}

func deriveKey(secret string) (*tls.Certificate, error) {
	seed, err := pbkdf2.Key(sha256.New, secret, []byte(magic), stretching, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	private := ed25519.NewKeyFromSeed(seed)
	certificate, err := x509.CreateCertificate(rand.Reader, new(x509.Certificate), new(x509.Certificate), private.Public(), private)
	return &tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: private}, err
}

// secretKeys are derived from a node's secrets. Their certificates have no chain to verify, and no date that
// a wrong clock could miss. TLS still makes the other end prove that it holds the key of its certificate.
type secretKeys []*tls.Certificate

// match returns the key that a peer's certificate is for.
func (keys secretKeys) match(theirs *x509.Certificate) (*tls.Certificate, error) {
	for _, key := range keys {
		if key.PrivateKey.(ed25519.PrivateKey).Public().(ed25519.PublicKey).Equal(theirs.PublicKey) {
			return key, nil
		}
	}
	if theirs.NotAfter.IsZero() { // as in a derived one, and in no real one
		return nil, errOtherSecret
	}
	return nil, errNoSecret
}

func (keys secretKeys) server() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true, ClientAuth: tls.RequireAnyClientCert,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if slices.Contains(hello.SupportedProtos, askSecond) {
				return keys[len(keys)-1], nil
			}
			return keys[0], nil
		},
		VerifyConnection: func(s tls.ConnectionState) error {
			_, err := keys.match(s.PeerCertificates[0])
			return err
		},
	}
}

func (keys secretKeys) client() *tls.Config {
	var shared *tls.Certificate
	return &tls.Config{
		MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true,
		InsecureSkipVerify: true, // VerifyConnection takes the place of the usual checks
		VerifyConnection: func(s tls.ConnectionState) (err error) {
			shared, err = keys.match(s.PeerCertificates[0])
			return err
		},
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return shared, nil },
	}
}

func (g *Guard) accepted(raw net.Conn) net.Conn {
	if g == nil {
		return raw
	}
	return tls.Server(raw, g.trust.Load().server)
}

func (g *Guard) dialled(raw net.Conn, addr string, protocols []string) net.Conn {
	if g == nil {
		return raw
	}
	cfg := g.trust.Load().client()
	cfg.ServerName, _, _ = net.SplitHostPort(addr)
	cfg.NextProtos = protocols
	return tls.Client(raw, cfg)
}
