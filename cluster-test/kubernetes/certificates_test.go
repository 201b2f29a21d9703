package kubernetes

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// issue makes an authority, and a certificate from it for the hosts, which allows server and client use. It writes them to
// a new directory as cert-manager would to a Secret. The configuration trusts that authority, and shows that certificate.
// The keys are ECDSA, because kube-apiserver cannot sign tokens with the Ed25519 keys of package certtest.
func issue(t *testing.T, hosts ...string) (dir string, _ *tls.Config) {
	t.Helper()
	dir = t.TempDir()
	write := func(name, kind string, der []byte) {
		check(t, os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	}
	sign := func(file string, template, parent *x509.Certificate, parentKey *ecdsa.PrivateKey) (*x509.Certificate, *ecdsa.PrivateKey) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		check(t, err)
		if parent == nil {
			parent, parentKey = template, key
		}
		template.Subject = pkix.Name{CommonName: file}
		template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
		der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
		check(t, err)
		write(file, "CERTIFICATE", der)
		signed, err := x509.ParseCertificate(der)
		check(t, err)
		return signed, key
	}

	authority, authorityKey := sign("ca.crt", &x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}, nil, nil)
	template := &x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	leaf, key := sign("tls.crt", template, authority, authorityKey)
	der, err := x509.MarshalECPrivateKey(key)
	check(t, err)
	write("tls.key", "EC PRIVATE KEY", der)

	roots := x509.NewCertPool()
	roots.AddCert(authority)
	return dir, &tls.Config{RootCAs: roots, ServerName: hosts[0], Certificates: []tls.Certificate{{Certificate: [][]byte{leaf.Raw}, PrivateKey: key}}}
}
