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
)

// A Guard makes both ends of a connection prove that they are members, before anything else
// is read. It is TLS 1.3, so what follows is encrypted too. A nil Guard does neither.
type Guard struct{ tls *tls.Config }

// CertificateGuard admits those who hold a certificate from one of the authorities. That
// of a node that is dialled must also name its host.
func CertificateGuard(own tls.Certificate, authorities *x509.CertPool) *Guard {
	return &Guard{&tls.Config{
		MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true, Certificates: []tls.Certificate{own},
		RootCAs: authorities, ClientCAs: authorities, ClientAuth: tls.RequireAndVerifyClientCert,
	}}
}

// stretching slows down guesses at a secret, for which the public key is all it takes.
const stretching = 100_000

var (
	errOtherSecret = errors.New("it has another --cluster-secret")
	errNoSecret    = errors.New("it has a certificate in place of a --cluster-secret. That is a client port with TLS, or a peer port with --peer-cert")
)

// SecretGuard admits those who know the secret, which is never sent. Every member derives
// the same key from it, and accepts no other.
func SecretGuard(secret string) (*Guard, error) {
	seed, err := pbkdf2.Key(sha256.New, secret, []byte(magic), stretching, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	private := ed25519.NewKeyFromSeed(seed)
	public := private.Public().(ed25519.PublicKey)
	certificate, err := x509.CreateCertificate(rand.Reader, new(x509.Certificate), new(x509.Certificate), public, private)
	if err != nil {
		return nil, err
	}
	return &Guard{&tls.Config{
		MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true,
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		// There is no chain to verify, and no date that a wrong clock could miss. TLS still
		// makes the other end prove that it holds the key of its certificate.
		InsecureSkipVerify: true, ClientAuth: tls.RequireAnyClientCert,
		VerifyConnection: func(s tls.ConnectionState) error {
			switch theirs := s.PeerCertificates[0]; {
			case public.Equal(theirs.PublicKey):
				return nil
			case theirs.NotAfter.IsZero(): // as in the one above, and in no real one
				return errOtherSecret
			}
			return errNoSecret
		},
	}}, nil
}

func (g *Guard) accepted(raw net.Conn) net.Conn {
	if g == nil {
		return raw
	}
	return tls.Server(raw, g.tls)
}

func (g *Guard) dialled(raw net.Conn, addr string) net.Conn {
	if g == nil {
		return raw
	}
	cfg := g.tls.Clone()
	cfg.ServerName, _, _ = net.SplitHostPort(addr)
	return tls.Client(raw, cfg)
}
