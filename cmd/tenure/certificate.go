package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/redis/go-redis/v9"
)

// addCertificate makes a tool show the certificate of --cert and --key, if they are given.
func (f remoteFlags) addCertificate(o *redis.Options) error {
	switch {
	case f.Cert == "" && f.Key == "":
		return nil
	case f.Cert == "" || f.Key == "":
		return errors.New("give both --cert and --key")
	case o.TLSConfig == nil:
		return errors.New("--cert needs TLS: write rediss:// in --addr, or give --cacert")
	}
	pair, err := readKeyPair("cert", f.Cert, "key", f.Key)
	if err != nil {
		return err
	}
	o.TLSConfig.Certificates = []tls.Certificate{pair}
	// Go would withhold a certificate from an authority that the node does not name. The tool would then be
	// told that it has shown none, or would go on as another user.
	o.TLSConfig.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	return nil
}

// explainCertificate adds to the failure of a connection's first command what it may have to do with the
// client's certificate.
func explainCertificate(config *tls.Config, err error) error {
	if config == nil {
		return err
	}
	_, notLoggedIn := errors.AsType[*noPasswordError](err)
	netErr, _ := errors.AsType[*net.OpError](err)
	// In TLS 1.3 a refusal comes after the client's handshake has ended, and a reset may overtake it.
	cutOff := errors.Is(err, io.EOF) || netErr != nil && netErr.Op != "dial" && !netErr.Timeout()
	shown := len(config.Certificates) > 0
	switch {
	case shown && notLoggedIn:
		return fmt.Errorf("%w. To log in by the certificate of %q instead, name no user. The node needs --tls-auth-clients-user CN, "+
			"and a user of that name that is on", err, config.Certificates[0].Leaf.Subject.CommonName)
	case shown && cutOff:
		return fmt.Errorf("%w. The node may have refused the certificate of %q, from %q: it must come from the node's --tls-client-ca, and allow client use",
			err, config.Certificates[0].Leaf.Subject.CommonName, config.Certificates[0].Leaf.Issuer.CommonName)
	case cutOff:
		return fmt.Errorf("%w. If the node wants a certificate from its clients, give --cert and --key", err)
	}
	return err
}

// certificateUser is the flag --tls-auth-clients-user.
type certificateUser struct{ byCommonName bool }

func (c *certificateUser) UnmarshalText(text []byte) error {
	field := strings.ToUpper(strings.TrimSpace(string(text)))
	if field != "CN" && field != "OFF" {
		return fmt.Errorf("%q is not CN or off", text)
	}
	c.byCommonName = field == "CN"
	return nil
}
