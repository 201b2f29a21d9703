package credentials

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
)

// pem undoes what keeps package pem from seeing a block: a byte order mark before it, or the end of
// another block on the same line, as when a file without a final line break was joined to the next.
func (f File) pem() []byte {
	text := strings.ReplaceAll(string(f.data), byteOrderMark, "")
	return []byte(strings.ReplaceAll(text, "----------BEGIN ", "-----\n-----BEGIN "))
}

// Certificates returns those that can be read in a PEM file, and fails if there are none. It skips other
// blocks, such as a private key.
func (f File) Certificates() ([]*x509.Certificate, error) {
	certs, _, err := f.certificates()
	return certs, err
}

// certificates also returns a flaw if a block is damaged or cut short. Package pem skips those silently.
func (f File) certificates() (certs []*x509.Certificate, flaw, err error) {
	text := f.pem()
	var blocks int
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		blocks++
		if block.Type != "CERTIFICATE" {
			continue
		}
		cert, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			flaw = fmt.Errorf("block %d of %s is damaged: %w", blocks, f.path, err)
			continue
		}
		certs = append(certs, cert)
	}
	header := []byte("-----BEGIN")
	lastLine := text[bytes.LastIndexByte(text, '\n')+1:]
	endsInHeader := len(lastLine) > 0 && bytes.HasPrefix(header, lastLine)
	if endsInHeader || max(bytes.Count(text, header), bytes.Count(text, []byte("-----END"))) > blocks {
		flaw = fmt.Errorf("%s has a PEM block that is damaged or cut short", f.path)
	}
	switch {
	case f.err != nil:
		err = f.err
	case len(certs) > 0:
	case len(bytes.TrimSpace(text)) == 0:
		err = fmt.Errorf("%s is empty", f.path)
	case bytes.Contains(text, []byte("-\x00-\x00")):
		err = fmt.Errorf("%s is not UTF-8 text: save it as such", f.path)
	case flaw == nil && bytes.Contains(text, []byte("PRIVATE KEY-----")):
		err = fmt.Errorf("%s holds no certificate, but a private key", f.path)
	default:
		err = cmp.Or(flaw, fmt.Errorf("%s holds no certificate in PEM form", f.path))
	}
	return certs, flaw, err
}

// Pool returns a pool of authorities.
func Pool(authorities []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, cert := range authorities {
		pool.AddCert(cert)
	}
	return pool
}

// KeyPair returns the certificate chain in one file, with the private key in another.
func KeyPair(cert, key File) (tls.Certificate, error) {
	pair, _, _, err := keyPair(cert, key)
	return pair, err
}

func keyPair(cert, key File) (pair tls.Certificate, chain []*x509.Certificate, flaw, err error) {
	chain, flaw, err = cert.certificates()
	if err := cmp.Or(err, key.err); err != nil {
		return pair, nil, nil, err
	}
	pair, err = tls.X509KeyPair(cert.pem(), key.pem())
	if err != nil && len(chain) > 1 && chain[0].IsCA && !chain[len(chain)-1].IsCA {
		return pair, nil, nil, fmt.Errorf("%s begins with an authority: put the holder's own certificate first", cert.path)
	}
	if err != nil {
		return pair, nil, nil, fmt.Errorf("%s with the key in %s: %w", cert.path, key.path, err)
	}
	return pair, chain, flaw, nil
}
