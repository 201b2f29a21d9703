package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/tenuredb/tenure/internal/credentials"
	"github.com/tenuredb/tenure/internal/rediserr"
)

// remoteFlags say which running node a subcommand connects to, and as which user.
type remoteFlags struct {
	Addr         string        `group:"Connection" default:"127.0.0.1:6379" help:"Any node, as HOST:PORT, redis://[USER:PASSWORD@]HOST:PORT, or rediss://… for TLS. Without it, a TENURE_LISTEN and a TENURE_TLS_CERT lead to their node."`
	Username     string        `group:"Connection" help:"The ACL user. Default: that of the URL, or default."`
	Password     string        `group:"Connection" env:"TENURE_PASSWORD,TENURE_REQUIREPASS" help:"Its password, unless the URL has one."`
	PasswordFile string        `group:"Connection" env:"TENURE_PASSWORD_FILE,TENURE_REQUIREPASS_FILE" type:"path" placeholder:"FILE" help:"A file that holds the password."`
	CACert       string        `group:"Connection" name:"cacert" type:"path" placeholder:"FILE" help:"Use TLS, and trust these certificates instead of the system's."`
	Cert         string        `group:"Connection" type:"path" placeholder:"FILE" help:"The certificate to show, if the node wants one from its clients. It may also log the tool in."`
	Key          string        `group:"Connection" type:"path" placeholder:"FILE" help:"Its private key."`
	Timeout      time.Duration `group:"Connection" default:"10s" help:"How long to wait for each answer."`

	ranks loginRanks
}

//nolint:unparam // kong requires the result
func (f *remoteFlags) AfterApply(parsed *kong.Context) error {
	f.ranks = rankLogin(parsed, "addr", "")
	return nil
}

// options returns the client options for the node, with its credentials.
func (f remoteFlags) options(ctx context.Context) (*redis.Options, error) {
	o, err := parseServer("addr", f.Addr, f.CACert, f.Timeout)
	if err == nil && f.ranks.urlRank == notGiven {
		err = useOwnNode(o)
	}
	if err == nil {
		err = f.addCertificate(o)
	}
	if err != nil {
		return nil, err
	}
	return o, login{"", f.Username, f.Password, f.PasswordFile, f.ranks}.addTo(ctx, o)
}

// parseServer returns the client options for server, which is a HOST:PORT or a URL from the named flag.
// caFile, unless it is empty, holds the certificates to trust. No error from parseServer contains the password.
func parseServer(flag, server, caFile string, timeout time.Duration) (*redis.Options, error) {
	o, err := parseAddress(server, caFile, timeout)
	if _, ok := errors.AsType[addressError](err); ok {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	return o, err
}

// An addressError is about the address of a server, and not about the file of certificates.
type addressError struct{ error }

func isURL(server string) bool { return strings.Contains(server, "://") }

// parseAddress is parseServer for an address that does not come from a flag.
func parseAddress(server, caFile string, timeout time.Duration) (*redis.Options, error) {
	logging.Disable() // go-redis would print the errors that it also returns
	server = strings.TrimSpace(server)
	if !isURL(server) {
		server = "redis://" + server
	}
	o, err := redis.ParseURL(server)
	// An unescaped / ? or # in a password ends the host early, and the rest of the password is then taken
	// for a path or for options. The errors about those, like that of a malformed URL, would quote it.
	_, malformed := errors.AsType[*url.Error](err)
	if malformed || strings.ContainsAny(credentialsIn(server), "/?#") {
		err = errors.New("want HOST:PORT or redis://[USER:PASSWORD@]HOST:PORT, with signs such as / # ? % in a password percent-encoded")
	}
	if err != nil {
		return nil, addressError{err}
	}
	if caFile != "" {
		host, _, _ := net.SplitHostPort(o.Addr)
		o.TLSConfig, err = clientTLS(caFile, host)
		if err != nil {
			return nil, err
		}
	}
	o.Protocol = 2
	o.DisableIdentity = true
	o.MaxRetries = -1 // a change to the cluster must never be sent twice
	o.DialerRetries = 1
	o.DialTimeout = timeout
	o.ReadTimeout = timeout
	o.ContextTimeoutEnabled = true
	return o, nil
}

// withConn calls use with a connection to the node that the flags name.
func (f remoteFlags) withConn(ctx context.Context, use func(*redis.Conn) error) error {
	o, err := f.options(ctx)
	if err != nil {
		return err
	}
	return withConn(ctx, o, use)
}

// withConn connects to a server, checks that it answers, and calls use with the connection. If ctx ends,
// the connection is closed and the error is errInterrupted.
func withConn(ctx context.Context, o *redis.Options, use func(*redis.Conn) error) error {
	client := redis.NewClient(o)
	defer client.Close()
	// go-redis notices a cancelled context only while it waits for a connection. Once it has one, it
	// would go on sending commands and waiting for their replies.
	defer context.AfterFunc(ctx, func() { client.Close() })()
	conn := client.Conn()
	defer conn.Close()
	err := conn.Ping(ctx).Err()
	switch {
	case ctx.Err() != nil:
		return errInterrupted
	case err != nil && !rediserr.KindOf(err).Denied(): // the user does not need the right to PING
		return explainCertificate(o.TLSConfig, explainConnect(o, err))
	}
	return orInterrupted(ctx, use(conn))
}

// A wrongProtocolError means that a port accepted a connection, but gave no reply in the Redis protocol.
type wrongProtocolError struct{ error }

func (e wrongProtocolError) Unwrap() error { return e.error }

// explainConnect explains why the first command on a connection failed.
func explainConnect(o *redis.Options, err error) error {
	kind := rediserr.KindOf(err)
	netErr, _ := errors.AsType[*net.OpError](err)
	connected := netErr == nil || netErr.Op != "dial"
	switch {
	case kind == rediserr.NoAuth, kind == rediserr.WrongPass && o.Password == "":
		return &noPasswordError{addr: o.Addr, forUser: o.Username != ""}
	case kind == rediserr.NoReply && connected && o.TLSConfig == nil:
		return wrongProtocolError{fmt.Errorf("asking %s: %w. If it uses TLS, write rediss://%[1]s", o.Addr, err)}
	}
	return fmt.Errorf("asking %s: %w", o.Addr, credentials.Explain(err))
}

var errNotTenure = errors.New("that is not a Tenure node, or is one of an older release")

// explainUnknown returns errNotTenure if the server lacks one of Tenure's own commands, and otherwise err.
func explainUnknown(err error) error {
	if rediserr.KindOf(err) == rediserr.UnknownCommand {
		return errNotTenure
	}
	return err
}

// explainChange explains the failure of a command that changes the cluster. If there was no reply, the
// change may still happen.
func explainChange(ctx context.Context, err error) error {
	if rediserr.KindOf(err) == rediserr.NoReply {
		return fmt.Errorf("%w. The command had been sent, and may still take effect: see tenure status", orInterrupted(ctx, err))
	}
	return explainUnknown(err)
}

// unchanged adds to an error the assurance that the cluster is as it was.
func unchanged(cause error) error { return fmt.Errorf("nothing was changed: %w", cause) }

// changeOwnShard is change for a command that, in a sharded cluster, affects only the node's own shard. The outcome names that shard.
func (f remoteFlags) changeOwnShard(ctx context.Context, done string, args ...any) error {
	return f.withConn(ctx, func(conn *redis.Conn) error {
		where := inShard(ctx, conn)
		if err := conn.Do(ctx, args...).Err(); err != nil {
			return fmt.Errorf("%s%w", where, explainChange(ctx, err))
		}
		_, err := fmt.Println(where + done)
		return err
	})
}

// inShard returns words that put a message in the node's shard. It returns none if there are no shards, or if the
// user may not ask.
func inShard(ctx context.Context, conn *redis.Conn) string {
	report, _ := askReport(ctx, conn)
	if report.Shard == "" {
		return ""
	}
	return "In shard " + report.Shard + ": "
}

// change sends one command that changes the cluster, and prints done if it succeeds.
func (f remoteFlags) change(ctx context.Context, done string, args ...any) error {
	return f.withConn(ctx, func(conn *redis.Conn) error {
		if err := conn.Do(ctx, args...).Err(); err != nil {
			return explainChange(ctx, err)
		}
		_, err := fmt.Println(done)
		return err
	})
}
