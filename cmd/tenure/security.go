package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"

	"github.com/alecthomas/kong"

	"github.com/tenuredb/tenure/internal/credentials"
	"github.com/tenuredb/tenure/protocol"
	"github.com/tenuredb/tenure/raftnode"
)

// passwordFlags protect the default user.
type passwordFlags struct {
	Requirepass     string `group:"Security" placeholder:"PASSWORD" help:"The default user's password. Other users of this machine can see a flag, so prefer the file."`
	RequirepassFile string `group:"Security" type:"path" placeholder:"FILE" help:"A file that holds it. This file, like those of secrets and certificates, is reloaded when it changes."`
}

//nolint:unparam // kong requires the result
func (*passwordFlags) AfterApply(parsed *kong.Context) error {
	keepHighest(parsed, "requirepass", "requirepass-file")
	return nil
}

// load returns the default user's password, which files keeps up to date, or nil if there is none.
func (f passwordFlags) load(files *credentials.Watcher) (password *protocol.NodePassword, err error) {
	err = checkSecret("requirepass", f.Requirepass, f.RequirepassFile)
	if err != nil || f.Requirepass == "" && f.RequirepassFile == "" {
		return nil, err
	}
	password = new(protocol.NodePassword)
	if f.RequirepassFile != "" {
		return password, files.AddPassword(f.RequirepassFile, password.Set)
	}
	password.Set(f.Requirepass)
	files.AddFixed(credentials.Password, f.Requirepass)
	return password, nil
}

// securityFlags protect a node's ports.
type securityFlags struct {
	TLSCert string `group:"Security" name:"tls-cert" type:"path" placeholder:"FILE" and:"tls" help:"Makes clients use TLS, with this certificate chain."`
	TLSKey  string `group:"Security" name:"tls-key" type:"path" placeholder:"FILE" and:"tls" help:"Its private key."`

	TLSClientCA    string `group:"Security" name:"tls-client-ca" type:"path" placeholder:"FILE" help:"Makes clients show a certificate from one of these authorities."`
	TLSAuthClients string `group:"Security" name:"tls-auth-clients" enum:"yes,optional" default:"yes" help:"With --tls-client-ca: yes, or optional to admit clients that have no certificate too."`

	TLSAuthClientsUser certificateUser `group:"Security" name:"tls-auth-clients-user" default:"off" help:"With --tls-client-ca: CN logs each client in as the user that its certificate's common name gives."`

	ClusterSecret       string `group:"Security" placeholder:"SECRET" help:"What the nodes prove to each other that they know: 16 bytes or more, the same on all. It also encrypts their traffic."`
	SecondClusterSecret string `group:"Security" placeholder:"SECRET" help:"A secret that is accepted as well, while --cluster-secret is being changed."`
	ClusterSecretFile   string `group:"Security" type:"path" placeholder:"FILE" help:"A file that holds one secret, or two on a line each."`
	PeerCert            string `group:"Security" type:"path" placeholder:"FILE" and:"peer" help:"Instead of a secret, use mutual TLS between nodes, with this certificate chain."`
	PeerKey             string `group:"Security" type:"path" placeholder:"FILE" and:"peer" help:"Its private key."`
	PeerCA              string `group:"Security" name:"peer-ca" type:"path" placeholder:"FILE" and:"peer" help:"The authority whose certificates make a node a member."`

	Insecure bool `group:"Security" help:"Listen beyond loopback even without a password or peer protection."`
}

//nolint:unparam // kong requires the result
func (f *securityFlags) AfterApply(parsed *kong.Context) error {
	best := keepHighest(parsed, "cluster-secret", "cluster-secret-file", "peer-cert")
	if f.ClusterSecret == "" && best.outranks(rankOf(parsed, "second-cluster-secret")) {
		f.SecondClusterSecret = ""
	}
	return nil
}

// secureClients wraps the client and Sentinel listeners in TLS, if --tls-cert is given.
func (f securityFlags) secureClients(setup *nodeSetup) (err error) {
	setup.loginByCommonName = f.TLSAuthClientsUser.byCommonName
	if f.TLSClientCA != "" {
		setup.authClients = f.TLSAuthClients
	} else if setup.loginByCommonName {
		return errors.New("--tls-auth-clients-user needs --tls-client-ca")
	}
	if f.TLSCert == "" {
		if f.TLSClientCA != "" {
			return errors.New("--tls-client-ca needs --tls-cert and --tls-key")
		}
		return nil
	}
	auth := tls.RequireAndVerifyClientCert
	if f.TLSAuthClients == "optional" {
		auth = tls.VerifyClientCertIfGiven
	}
	setup.clientTLS, err = setup.credentials.AddClientsTLS(credentials.ClientsFiles{Cert: f.TLSCert, Key: f.TLSKey, CA: f.TLSClientCA}, auth)
	if err != nil {
		return err
	}
	setup.clients = tls.NewListener(setup.clients, setup.clientTLS)
	if setup.sentinel != nil {
		setup.sentinel = tls.NewListener(setup.sentinel, setup.clientTLS)
	}
	return nil
}

// peerGuard returns what authenticates the other nodes, which files keeps up to date, or nil if the peer
// port is to be unprotected. host is where they dial this node, or empty.
func (f securityFlags) peerGuard(files *credentials.Watcher, host string) (guard *raftnode.Guard, err error) {
	err = cmp.Or(checkSecret("cluster-secret", f.ClusterSecret, f.ClusterSecretFile), checkSecret("second-cluster-secret", f.SecondClusterSecret, ""))
	hasSecret := f.ClusterSecret != "" || f.ClusterSecretFile != ""
	switch {
	case err != nil:
		return nil, err
	case f.SecondClusterSecret != "" && f.ClusterSecret == "":
		return nil, errors.New("--second-cluster-secret needs --cluster-secret. A --cluster-secret-file takes it as a second line")
	case hasSecret && f.PeerCert != "":
		return nil, errors.New("give --cluster-secret or --peer-cert, not both")
	case f.ClusterSecret != "":
		return f.fixedSecretGuard(files)
	case f.ClusterSecretFile != "":
		guard = new(raftnode.Guard)
		err = files.AddClusterSecrets(f.ClusterSecretFile, func(secrets []string) error {
			next, err := raftnode.SecretGuard(secrets...)
			if err == nil {
				guard.Replace(next)
			}
			return err
		})
	case f.PeerCert != "":
		guard = new(raftnode.Guard)
		paths := credentials.PeerFiles{Cert: f.PeerCert, Key: f.PeerKey, CA: f.PeerCA}
		err = files.AddPeerTLS(paths, host, func(own tls.Certificate, authorities *x509.CertPool) {
			guard.Replace(raftnode.CertificateGuard(own, authorities))
		})
	}
	return guard, err
}

func (f securityFlags) fixedSecretGuard(files *credentials.Watcher) (*raftnode.Guard, error) {
	if err := credentials.CheckClusterSecret(f.ClusterSecret); err != nil {
		return nil, fmt.Errorf("--cluster-secret %w", err)
	}
	secrets := []string{f.ClusterSecret}
	if f.SecondClusterSecret != "" && f.SecondClusterSecret != f.ClusterSecret {
		if err := credentials.CheckClusterSecret(f.SecondClusterSecret); err != nil {
			return nil, fmt.Errorf("--second-cluster-secret %w", err)
		}
		secrets = append(secrets, f.SecondClusterSecret)
	}
	files.AddFixed(credentials.ClusterSecret, secrets...)
	return raftnode.SecretGuard(secrets...)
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
	if err != nil && f.TLSClientCA != "" {
		err = fmt.Errorf("%w. Certificates do not replace the password: without one, any holder of a certificate has all rights", err)
	}
	if setup.guard == nil && exposed(setup.peers) {
		err = errors.Join(err, errors.New("a peer port beyond loopback needs protection: set --cluster-secret or --peer-cert, "+orInsecure))
	}
	return err
}
