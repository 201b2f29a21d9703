package source

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/slots"
)

// soleName is the name of the master of a source that is not a Redis Cluster.
const soleName = "master"

// A Master is a server that holds all or part of a source's data. If the source's address is that of
// a standalone replica, it is that replica.
type Master struct {
	// Name is "master", or in a Redis Cluster the master's first slot and a digest of all its slots.
	Name    string
	Options redis.Options
	// Slots is nil outside a Redis Cluster.
	Slots *slots.Set
	// PredatesRedis7 is set for a server that sends its replicas relative TTLs.
	PredatesRedis7 bool
	// IsTenure is set for a node of another Tenure cluster.
	IsTenure bool
}

// soleMaster describes a master that is not part of a Redis Cluster.
func soleMaster(o redis.Options, info infoSections) Master {
	_, isTenure := info["Raft"]
	return Master{Name: soleName, Options: o, PredatesRedis7: info.predatesRedis7(), IsTenure: isTenure}
}

// GivesLibraries reports whether the libraries of functions are to be taken from this master. That
// is true of one master of each source. In a Redis Cluster, every master has a copy of them.
func (m Master) GivesLibraries() bool { return m.Slots == nil || m.Slots.Has(0) }

// Owns reports whether the key belongs on this master.
func (m Master) Owns(key string) bool { return m.Slots == nil || m.Slots.HasKey(key) }

// Connect returns a client of a server, and the function that closes it. The client is also closed
// when ctx ends, because go-redis would go on waiting for a reply.
func Connect(ctx context.Context, o redis.Options) (client *redis.Client, disconnect func()) {
	o.Protocol, o.MaxRetries, o.DialerRetries, o.DisableIdentity = 2, -1, 1, true
	client = redis.NewClient(&o)
	stop := context.AfterFunc(ctx, func() { client.Close() })
	return client, func() {
		stop()
		client.Close()
	}
}

// askFailed returns the error for a failed command to the server at addr.
func askFailed(ctx context.Context, addr string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return Classify(&AskError{addr, err})
}

// OptionsAt returns the options for a server that was named by the one that o leads to.
//
// Its certificate may be for its own host, or for the host that the operator gave. Servers usually
// name each other by IP address, and often share a certificate that has only a DNS name.
func OptionsAt(o redis.Options, addr string) redis.Options {
	if addr == o.Addr {
		return o
	}
	o.Network, o.Addr = "tcp", addr
	given := o.TLSConfig
	if given == nil || given.InsecureSkipVerify {
		return o
	}
	host, _, _ := net.SplitHostPort(addr)
	o.TLSConfig = given.Clone()
	o.TLSConfig.ServerName = host
	o.TLSConfig.InsecureSkipVerify = true // crypto/tls can check only one name, so VerifyConnection does it
	o.TLSConfig.VerifyConnection = func(state tls.ConnectionState) error {
		return verifyEither(state.PeerCertificates, given.RootCAs, host, given.ServerName)
	}
	return o
}

// verifyEither checks that a chain of certificates leads to one of the roots, and is for one of two hosts.
func verifyEither(chain []*x509.Certificate, roots *x509.CertPool, host, otherHost string) error {
	check := x509.VerifyOptions{Roots: roots, DNSName: host, Intermediates: x509.NewCertPool()}
	for _, intermediate := range chain[1:] {
		check.Intermediates.AddCert(intermediate)
	}
	if otherHost != "" && chain[0].VerifyHostname(otherHost) == nil {
		check.DNSName = otherHost
	}
	if _, err := chain[0].Verify(check); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}
