// Package certtest makes authorities and certificates for tests.
package certtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// An Identity is a certificate and its key. The certificate is for 127.0.0.1, as a server and as a client,
// and is valid from an hour ago for a year, unless an Option changes that.
type Identity struct {
	TLS tls.Certificate
	// Cert and Key are in PEM form. The key is ECDSA in SEC 1 form, which kube-apiserver also takes for its tokens.
	Cert, Key string
}

// An Option changes a certificate before it is signed.
type Option func(*x509.Certificate)

// Valid sets a certificate's dates, relative to now.
func Valid(from, until time.Duration) Option {
	return func(c *x509.Certificate) { c.NotBefore, c.NotAfter = time.Now().Add(from), time.Now().Add(until) }
}

// CanSign makes a certificate an authority.
func CanSign(c *x509.Certificate) { c.IsCA, c.BasicConstraintsValid = true, true }

// NewAuthority returns one that has signed itself.
func NewAuthority(name string, options ...Option) Identity {
	return Identity{}.Issue(name, append(options, CanSign)...)
}

// Issue returns an Identity with a common name, signed by the authority.
func (authority Identity) Issue(name string, options ...Option) Identity {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	Valid(-time.Hour, 365*24*time.Hour)(template)
	for _, option := range options {
		option(template)
	}
	private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	signer := authority.TLS
	if signer.Leaf == nil {
		signer = tls.Certificate{Leaf: template, PrivateKey: private}
	}
	cert := must(x509.CreateCertificate(rand.Reader, template, signer.Leaf, private.Public(), signer.PrivateKey))
	return Identity{
		TLS:  tls.Certificate{Certificate: [][]byte{cert}, PrivateKey: private, Leaf: must(x509.ParseCertificate(cert))},
		Cert: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		Key:  string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: must(x509.MarshalECPrivateKey(private))})),
	}
}

// Pool returns a pool of authorities.
func Pool(authorities ...Identity) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, authority := range authorities {
		pool.AddCert(authority.TLS.Leaf)
	}
	return pool
}

func must[T []byte | *x509.Certificate | *ecdsa.PrivateKey](value T, err error) T {
	if err != nil {
		panic(err) // only a test's own Option can cause it
	}
	return value
}
