package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/source"
)

// sourcePrefix begins the names of the flags for the source's credentials.
const sourcePrefix = "from-"

const sentinelPassword = sourcePrefix + "sentinel-password"

// sourceFlags say which Redis or Valkey a subcommand reads, and as which user.
type sourceFlags struct {
	From             string `group:"Source" placeholder:"URL" help:"The Redis or Valkey to read, as HOST:PORT, redis://[USER:PASSWORD@]HOST:PORT, or rediss://… for TLS. An import also takes an RDB file, or - for standard input."`
	FromUsername     string `group:"Source" placeholder:"NAME" help:"Its ACL user. Default: that of the URL, or default."`
	FromPassword     string `group:"Source" placeholder:"PASSWORD" help:"That user's password, unless the URL has one."`
	FromPasswordFile string `group:"Source" type:"path" placeholder:"FILE" help:"A file that holds the password."`
	FromCACert       string `group:"Source" name:"from-cacert" type:"path" placeholder:"FILE" help:"Use TLS, and trust these certificates instead of the system's."`
	FromCert         string `group:"Source" type:"path" placeholder:"FILE" help:"The certificate to show, if the source wants one from its clients."`
	FromKey          string `group:"Source" type:"path" placeholder:"FILE" help:"Its private key."`

	FromMaster               string `group:"Source" placeholder:"NAME" help:"If --from is a sentinel that watches several masters, the name of the one to read."`
	FromSentinelUsername     string `group:"Source" placeholder:"NAME" help:"The sentinel's ACL user, if its credentials differ from the master's."`
	FromSentinelPassword     string `group:"Source" placeholder:"PASSWORD" help:"The sentinel's password, if it differs from the master's."`
	FromSentinelPasswordFile string `group:"Source" type:"path" placeholder:"FILE" help:"A file that holds the sentinel's password."`

	ranks loginRanks
}

//nolint:unparam // kong requires the result
func (f *sourceFlags) AfterApply(parsed *kong.Context) error {
	f.ranks = rankLogin(parsed, "from", sourcePrefix)
	keepHighest(parsed, sentinelPassword, sentinelPassword+"-file")
	return nil
}

// options returns the client options for the source, with its credentials.
func (f sourceFlags) options(ctx context.Context, timeout time.Duration) (*redis.Options, error) {
	o, err := parseServer("from", f.From, f.FromCACert, timeout)
	if err == nil {
		err = f.addCertificate(o)
	}
	if err != nil {
		return nil, err
	}
	return o, login{sourcePrefix, f.FromUsername, f.FromPassword, f.FromPasswordFile, f.ranks}.addTo(ctx, o)
}

// addCertificate adds the client's certificate, if the flags give one.
func (f sourceFlags) addCertificate(o *redis.Options) error {
	switch {
	case f.FromCert == "" && f.FromKey == "":
		return nil
	case f.FromCert == "" || f.FromKey == "":
		return errors.New("give both --from-cert and --from-key")
	case o.TLSConfig == nil:
		return errors.New("--from-cert needs TLS: write rediss:// in --from")
	}
	certificate, err := tls.LoadX509KeyPair(f.FromCert, f.FromKey)
	if err != nil {
		return fmt.Errorf("--from-cert and --from-key: %w", err)
	}
	o.TLSConfig.Certificates = []tls.Certificate{certificate}
	return nil
}

// find returns a Finder of the source, and the masters that it has found. Each has accepted the credentials.
func (f sourceFlags) find(ctx context.Context, timeout time.Duration) (*source.Finder, source.Layout, error) {
	from, err := f.options(ctx, timeout)
	if err != nil {
		return nil, source.Layout{}, err
	}
	if from.DB != 0 {
		return nil, source.Layout{}, errNumberedDatabase
	}
	password, err := untilInterrupted(ctx, func() (string, error) {
		return readSecret(sentinelPassword, f.FromSentinelPassword, f.FromSentinelPasswordFile)
	})
	if err != nil {
		return nil, source.Layout{}, err
	}
	finder := source.NewFinder(source.Address{
		Server: *from, MasterName: strings.TrimSpace(f.FromMaster), SentinelUsername: f.FromSentinelUsername, SentinelPassword: password,
	})
	layout, err := finder.Find(ctx)
	if err != nil {
		return nil, layout, fmt.Errorf("the source: %w", orInterrupted(ctx, explainSource(from, err)))
	}
	return finder, layout, nil
}

// explainSource adds to an error of the search for the masters what the operator can do about it.
func explainSource(from *redis.Options, err error) error {
	asked, ok := errors.AsType[*source.AskError](err)
	if !ok {
		return err
	}
	server := *from
	server.Addr = asked.Addr
	explained := explainConnect(&server, asked.Cause)
	if refused, ok := errors.AsType[*noPasswordError](explained); ok {
		refused.prefix = sourcePrefix
	}
	if hint := sourceTLSHint(from.TLSConfig, asked.Cause); hint != "" {
		explained = fmt.Errorf("%w. %s", explained, hint)
	}
	switch {
	case asked.Addr != from.Addr:
		return fmt.Errorf("%s names %s: %w", from.Addr, asked.Addr, explained)
	case source.IsWrongLogin(err):
		return fmt.Errorf("%w\nIf it is a sentinel with a password of its own, give that by --%s-file", explained, sentinelPassword)
	}
	return explained
}

// sourceTLSHint returns what may help after a failure to reach the source by TLS, or "".
func sourceTLSHint(config *tls.Config, err error) string {
	_, unknownAuthority := errors.AsType[x509.UnknownAuthorityError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	netErr, _ := errors.AsType[*net.OpError](err)
	switch {
	case config == nil:
	case unknownAuthority:
		return "Give its authority's certificate by --from-cacert"
	case notTLS, netErr == nil && errors.Is(err, context.DeadlineExceeded): // Redis does not answer a handshake
		return "If it does not use TLS, write redis:// and leave out --from-cacert"
	case len(config.Certificates) == 0 && netErr != nil && netErr.Op != "dial":
		return "If it wants a certificate from its clients, give --from-cert and --from-key"
	}
	return ""
}

var errNumberedDatabase = errors.New("every database is copied, each to the same number: leave the number out of the URL")

// findBoth is find, and also returns the client options for the target, once that has accepted its credentials.
func (f sourceFlags) findBoth(ctx context.Context, target remoteFlags) (*source.Finder, source.Layout, *redis.Options, error) {
	to, err := target.options(ctx)
	if err != nil {
		return nil, source.Layout{}, nil, err
	}
	if to.DB != 0 {
		return nil, source.Layout{}, nil, errNumberedDatabase
	}
	finder, layout, err := f.find(ctx, target.Timeout)
	if err != nil {
		return nil, layout, nil, err
	}
	if err := ping(ctx, to); err != nil {
		return nil, layout, nil, fmt.Errorf("the target: %w", err)
	}
	return finder, layout, to, nil
}

// ping checks that a server can be reached, and that it accepts the credentials.
func ping(ctx context.Context, o *redis.Options) error {
	return withConn(ctx, o, func(*redis.Conn) error { return nil })
}
