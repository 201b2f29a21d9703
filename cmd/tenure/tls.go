package main

import (
	"crypto/tls"
	"fmt"
	"time"

	"github.com/tenuredb/tenure/internal/credentials"
)

// clientTLS returns a client configuration that verifies host against the certificates in caFile.
func clientTLS(caFile, host string) (*tls.Config, error) {
	authorities, err := credentials.Read(caFile).Certificates()
	return &tls.Config{RootCAs: credentials.Pool(authorities), ServerName: host}, err
}

// readKeyPair reads the certificate and key with which a tool identifies itself, from the named flags. It
// refuses a certificate that is out of date, since a server that does so may not say why.
func readKeyPair(certFlag, certPath, keyFlag, keyPath string) (tls.Certificate, error) {
	pair, err := credentials.KeyPair(credentials.Read(certPath), credentials.Read(keyPath))
	if err != nil {
		return pair, fmt.Errorf("--%s and --%s: %w", certFlag, keyFlag, err)
	}
	if err := credentials.CheckDates(time.Now(), pair.Leaf); err != nil {
		return pair, fmt.Errorf("--%s: %w", certFlag, err)
	}
	return pair, nil
}
