package clientio

import (
	"crypto/tls"
	"crypto/x509"
)

// Certificate returns the client's certificate if TLS has verified its chain, and otherwise nil. It must follow
// Handshake. A connection that carries another's requests may pass on that one's state.
func (s *Socket) Certificate() *x509.Certificate {
	secure, ok := s.conn.(interface{ ConnectionState() tls.ConnectionState })
	if !ok {
		return nil
	}
	chains := secure.ConnectionState().VerifiedChains
	if len(chains) == 0 {
		return nil
	}
	return chains[0][0]
}
