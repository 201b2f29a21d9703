package credentials

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// ClientsFiles are the paths that protect the clients' ports. CA is empty unless clients have certificates too.
type ClientsFiles struct{ Cert, Key, CA string }

// AddClientsTLS returns a server's configuration that always uses the latest of the files. auth applies if
// there is a CA. Package tls checks a resumed session against the authorities of that moment too.
func (w *Watcher) AddClientsTLS(paths ClientsFiles, auth tls.ClientAuthType) (*tls.Config, error) {
	var own atomic.Pointer[tls.Certificate]
	err := w.add([]Flag{ClientsCert, ClientsCert}, []string{paths.Cert, paths.Key}, func(files []File, now time.Time) (candidate, error) {
		pair, chain, flaw, err := keyPair(files[0], files[1])
		if err != nil {
			return candidate{}, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		return candidate{
			statuses: []Status{chainStatus(ClientsCert, chain)},
			flaw:     cmp.Or(flaw, inFile(files[0], CheckDates(now, chain...)), inFile(files[0], checkServer(chain[0], own.Load()))),
			use:      func() error { own.Store(&pair); return nil },
		}, nil
	})
	ownOnly := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return own.Load(), nil }}
	if err != nil || paths.CA == "" {
		return ownOnly, err
	}
	var mutual atomic.Pointer[tls.Config]
	err = w.add([]Flag{ClientsCA}, []string{paths.CA}, func(files []File, now time.Time) (candidate, error) {
		authorities, flaw, err := readAuthorities(files[0], now)
		if err != nil {
			return candidate{}, fmt.Errorf("--%s: %w", ClientsCA, err)
		}
		// A node cannot know which authorities its clients still need, so the first to end counts.
		return candidate{
			statuses: []Status{authoritiesStatus(ClientsCA, authorities, earliest(authorities))},
			flaw:     flaw,
			use: func() error {
				mutual.Store(&tls.Config{GetCertificate: ownOnly.GetCertificate, ClientAuth: auth, ClientCAs: Pool(authorities)})
				return nil
			},
		}, nil
	})
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return mutual.Load(), nil }}, err
}

// checkServer finds a certificate that no client would accept in place of the one in use, which may be nil.
// A node does not know by which names its clients dial it, so it is enough to keep one.
func checkServer(leaf *x509.Certificate, inUse *tls.Certificate) error {
	allowsServers := func(usage x509.ExtKeyUsage) bool {
		return usage == x509.ExtKeyUsageServerAuth || usage == x509.ExtKeyUsageAny
	}
	if len(leaf.ExtKeyUsage) > 0 && !slices.ContainsFunc(leaf.ExtKeyUsage, allowsServers) {
		return fmt.Errorf("the certificate %s does not allow server use", describe(leaf))
	}
	if inUse == nil {
		return nil
	}
	names := slices.Clone(inUse.Leaf.DNSNames)
	for _, ip := range inUse.Leaf.IPAddresses {
		names = append(names, ip.String())
	}
	isKept := func(name string) bool {
		return slices.Contains(leaf.DNSNames, name) || leaf.VerifyHostname(name) == nil
	}
	if len(names) > 0 && !slices.ContainsFunc(names, isKept) {
		return fmt.Errorf("the certificate %s has none of the names of the one in use (%s). If that is meant, restart the node",
			describe(leaf), strings.Join(names, ", "))
	}
	return nil
}

// PeerFiles are the paths that protect the peer port.
type PeerFiles struct{ Cert, Key, CA string }

// AddPeerTLS adds the peer port's files. They are loaded together, because the other members are taken to
// have the same authorities, and would refuse a certificate that these refuse. host is the one at which
// they dial this node, or empty.
func (w *Watcher) AddPeerTLS(paths PeerFiles, host string, use func(own tls.Certificate, authorities *x509.CertPool)) error {
	namedHost := false // members may have routes of their own, so the host counts only if the certificate in use has it
	flags := []Flag{PeerCert, PeerCert, PeerCA}
	return w.add(flags, []string{paths.Cert, paths.Key, paths.CA}, func(files []File, now time.Time) (candidate, error) {
		pair, chain, chainFlaw, err := keyPair(files[0], files[1])
		if err != nil {
			return candidate{}, fmt.Errorf("--peer-cert and --peer-key: %w", err)
		}
		authorities, caFlaw, err := readAuthorities(files[2], now)
		if err != nil {
			return candidate{}, fmt.Errorf("--%s: %w", PeerCA, err)
		}
		pool, hostErr := Pool(authorities), chain[0].VerifyHostname(host)
		flaw := cmp.Or(chainFlaw, caFlaw, inFile(files[0], CheckDates(now, chain...)), checkMember(paths, chain, pool, now))
		if namedHost {
			flaw = cmp.Or(flaw, inFile(files[0], hostErr))
		}
		return candidate{
			statuses: []Status{chainStatus(PeerCert, chain), authoritiesStatus(PeerCA, authorities, issuerOf(chain, authorities))},
			flaw:     flaw,
			use: func() error {
				namedHost = hostErr == nil
				use(pair, pool)
				return nil
			},
		}, nil
	})
}

// readAuthorities takes a file in which some have expired, as they have in many a bundle.
func readAuthorities(file File, now time.Time) (authorities []*x509.Certificate, flaw, err error) {
	authorities, flaw, err = file.certificates()
	if !slices.ContainsFunc(authorities, func(cert *x509.Certificate) bool { return describe(cert).validAt(now) }) {
		flaw = cmp.Or(flaw, inFile(file, CheckDates(now, authorities...)))
	}
	return authorities, flaw, err
}

// checkMember verifies a chain as both ends of a peer connection do.
func checkMember(paths PeerFiles, chain []*x509.Certificate, authorities *x509.CertPool, now time.Time) error {
	for _, usage := range []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth} {
		options := x509.VerifyOptions{Roots: authorities, Intermediates: Pool(chain[1:]), CurrentTime: now, KeyUsages: []x509.ExtKeyUsage{usage}}
		_, err := chain[0].Verify(options)
		if err != nil {
			return fmt.Errorf("the authorities in %s do not accept %s for both server and client use: %w", paths.CA, paths.Cert, Explain(err))
		}
	}
	return nil
}

// issuerOf returns the authority on which a chain depends, so that one that is only waiting to be removed
// raises no alarm. Of several, it is the last to end. If none has signed the chain, it is the first of all to end.
func issuerOf(chain, authorities []*x509.Certificate) Certificate {
	issuers := slices.DeleteFunc(slices.Clone(authorities), func(authority *x509.Certificate) bool {
		return !slices.ContainsFunc(chain, func(cert *x509.Certificate) bool {
			return cert.Equal(authority) || slices.Equal(cert.RawIssuer, authority.RawSubject) && cert.CheckSignatureFrom(authority) == nil
		})
	})
	if len(issuers) == 0 {
		return earliest(authorities)
	}
	return describe(slices.MaxFunc(issuers, byEnd))
}

// inFile adds the file to an error, unless that is nil.
func inFile(file File, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("in %s, %w", file.path, err)
}
