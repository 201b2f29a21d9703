package kubernetes

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/tenuredb/tenure/internal/certtest"
)

// issue makes an authority, and a certificate from it for the hosts, which allows server and client use. It writes them to
// a new directory as cert-manager would to a Secret. The configuration trusts that authority, and shows that certificate.
func issue(t *testing.T, hosts ...string) (dir string, _ *tls.Config) {
	t.Helper()
	authority := certtest.NewAuthority("ca.crt")
	leaf := authority.Issue("tls.crt", func(c *x509.Certificate) {
		c.IPAddresses, c.DNSNames = nil, nil
		for _, host := range hosts {
			if ip := net.ParseIP(host); ip != nil {
				c.IPAddresses = append(c.IPAddresses, ip)
			} else {
				c.DNSNames = append(c.DNSNames, host)
			}
		}
	})
	dir = t.TempDir()
	for name, content := range map[string]string{"ca.crt": authority.Cert, "tls.crt": leaf.Cert, "tls.key": leaf.Key} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir, &tls.Config{RootCAs: certtest.Pool(authority), ServerName: hosts[0], Certificates: []tls.Certificate{leaf.TLS}}
}
