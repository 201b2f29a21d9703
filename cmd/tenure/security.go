package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/alecthomas/kong"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/raftnode"
)

// minClusterSecret is the length in bytes of the shortest cluster secret. Anyone who can reach the peer
// port can test guesses offline, so a short secret would not last.
const minClusterSecret = 16

// passwordFlags protect the default user.
type passwordFlags struct {
	Requirepass     string `group:"Security" placeholder:"PASSWORD" help:"The default user's password. Other users of this machine can see a flag, so prefer the file."`
	RequirepassFile string `group:"Security" type:"path" placeholder:"FILE" help:"A file that holds it."`
}

//nolint:unparam // kong requires the result
func (*passwordFlags) AfterApply(parsed *kong.Context) error {
	keepHighest(parsed, "requirepass", "requirepass-file")
	return nil
}

// hash returns the hash of the default user's password, or nil if there is no password.
func (f passwordFlags) hash() (*acl.Hash, error) {
	password, err := readSecret("requirepass", f.Requirepass, f.RequirepassFile)
	if password == "" {
		return nil, err
	}
	return new(acl.HashOf(password)), nil
}

// securityFlags protect a node's ports.
type securityFlags struct {
	TLSCert string `group:"Security" name:"tls-cert" type:"path" placeholder:"FILE" and:"tls" help:"Makes clients use TLS, with this certificate chain."`
	TLSKey  string `group:"Security" name:"tls-key" type:"path" placeholder:"FILE" and:"tls" help:"Its private key."`

	ClusterSecret     string `group:"Security" placeholder:"SECRET" help:"What the nodes prove to each other that they know: 16 bytes or more, the same on all. It also encrypts their traffic."`
	ClusterSecretFile string `group:"Security" type:"path" placeholder:"FILE" help:"A file that holds it."`
	PeerCert          string `group:"Security" type:"path" placeholder:"FILE" and:"peer" help:"Instead of a secret, use mutual TLS between nodes, with this certificate chain."`
	PeerKey           string `group:"Security" type:"path" placeholder:"FILE" and:"peer" help:"Its private key."`
	PeerCA            string `group:"Security" name:"peer-ca" type:"path" placeholder:"FILE" and:"peer" help:"The authority whose certificates make a node a member."`

	Insecure bool `group:"Security" help:"Listen beyond loopback even without a password or peer protection."`
}

//nolint:unparam // kong requires the result
func (*securityFlags) AfterApply(parsed *kong.Context) error {
	keepHighest(parsed, "cluster-secret", "cluster-secret-file", "peer-cert")
	return nil
}

// secureClients wraps the client and Sentinel listeners in TLS, if --tls-cert is given.
func (f securityFlags) secureClients(setup *nodeSetup) error {
	if f.TLSCert == "" {
		return nil
	}
	own, err := tls.LoadX509KeyPair(f.TLSCert, f.TLSKey)
	if err != nil {
		return fmt.Errorf("--tls-cert and --tls-key: %w", err)
	}
	cfg := &tls.Config{Certificates: []tls.Certificate{own}}
	setup.clientTLS = cfg
	setup.clients = tls.NewListener(setup.clients, cfg)
	if setup.sentinel != nil {
		setup.sentinel = tls.NewListener(setup.sentinel, cfg)
	}
	return nil
}

// peerGuard returns what authenticates the other nodes, or nil if the peer port is to be unprotected.
func (f securityFlags) peerGuard() (*raftnode.Guard, error) {
	secret, err := readSecret("cluster-secret", f.ClusterSecret, f.ClusterSecretFile)
	switch {
	case err != nil, secret == "" && f.PeerCert == "":
		return nil, err
	case secret != "" && f.PeerCert != "":
		return nil, errors.New("give --cluster-secret or --peer-cert, not both")
	case secret != "" && len(secret) < minClusterSecret:
		return nil, fmt.Errorf("--cluster-secret must have at least %d bytes. `openssl rand -hex 32` makes a good one", minClusterSecret)
	case secret != "":
		return raftnode.SecretGuard(secret)
	}
	own, err := tls.LoadX509KeyPair(f.PeerCert, f.PeerKey)
	if err != nil {
		return nil, fmt.Errorf("--peer-cert and --peer-key: %w", err)
	}
	authorities, err := readCertificates(f.PeerCA)
	if err != nil {
		return nil, fmt.Errorf("--peer-ca: %w", err)
	}
	return raftnode.CertificateGuard(own, authorities), nil
}

// checkExposure refuses an unprotected port that other machines could reach, unless --insecure is given.
func (f securityFlags) checkExposure(setup nodeSetup) (err error) {
	const orInsecure = "or say --insecure if the network is to be trusted"
	exposed := func(ln net.Listener) bool {
		return ln != nil && !ln.Addr().(*net.TCPAddr).IP.IsLoopback() && !f.Insecure
	}
	if setup.password == nil && (exposed(setup.clients) || exposed(setup.sentinel)) {
		err = errors.New("clients beyond loopback need a password: set --requirepass or --requirepass-file, " + orInsecure)
	}
	if setup.password == nil && exposed(setup.console) {
		err = errors.Join(err, errors.New("a console beyond loopback needs a password: set --requirepass or --requirepass-file, "+orInsecure))
	}
	if setup.guard == nil && exposed(setup.peers) {
		err = errors.Join(err, errors.New("a peer port beyond loopback needs protection: set --cluster-secret or --peer-cert, "+orInsecure))
	}
	return err
}
