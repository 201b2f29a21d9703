package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"

	"github.com/alecthomas/kong"
	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/credentials"
)

// useOwnNode sets the address and the TLS settings from a node's own variables, TENURE_LISTEN and
// TENURE_TLS_CERT. It is for a subcommand that was given no address but shares a node's environment, as a
// container's health check does.
func useOwnNode(o *redis.Options) (err error) {
	if listen := os.Getenv("TENURE_LISTEN"); listen != "" {
		o.Addr, err = dialAddr(listen)
		if err != nil {
			return fmt.Errorf("TENURE_LISTEN: %w", err)
		}
	}
	if o.TLSConfig != nil {
		o.TLSConfig.ServerName, _, _ = net.SplitHostPort(o.Addr)
	}
	path := os.Getenv("TENURE_TLS_CERT")
	if path == "" {
		return nil
	}
	chain, err := credentials.Read(kong.ExpandPath(path)).Certificates()
	switch {
	case err != nil:
		return fmt.Errorf("TENURE_TLS_CERT: %w", err)
	case o.TLSConfig == nil:
		o.TLSConfig = pinnedTLS(chain[0], path)
	default:
		o.TLSConfig.ServerName = cmp.Or(firstName(chain[0]), o.TLSConfig.ServerName)
	}
	return nil
}

// dialAddr returns where this machine reaches a port that listens at an address.
func dialAddr(listen string) (string, error) {
	host, port, err := net.SplitHostPort(listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1" // also right for [::], because Go then listens on IPv4 too
	}
	return net.JoinHostPort(host, port), err
}

// pinnedTLS returns a client configuration that accepts exactly one certificate, whichever hosts it names
// and whoever signed it. The handshake still proves that the server has the certificate's key.
func pinnedTLS(own *x509.Certificate, path string) *tls.Config {
	return &tls.Config{
		InsecureSkipVerify: true, // VerifyConnection takes the place of the usual checks
		VerifyConnection: func(state tls.ConnectionState) error {
			if !state.PeerCertificates[0].Equal(own) {
				return fmt.Errorf("its certificate is not the one in TENURE_TLS_CERT, %s. "+
					"If that was renewed, the node has yet to load it, or its log says why it cannot. Or give the authority in TENURE_CACERT", path)
			}
			return nil
		},
	}
}

// firstName returns the first host that a certificate is valid for, or "" if it names none.
func firstName(cert *x509.Certificate) string {
	switch {
	case len(cert.DNSNames) > 0:
		return cert.DNSNames[0]
	case len(cert.IPAddresses) > 0:
		return cert.IPAddresses[0].String()
	}
	return ""
}
