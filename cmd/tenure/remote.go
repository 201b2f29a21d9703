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
)

// remoteFlags say which running node a subcommand talks to, and as whom.
type remoteFlags struct {
	Addr         string        `group:"Connection" default:"127.0.0.1:6379" help:"Any node, as HOST:PORT, redis://[USER:PASSWORD@]HOST:PORT, or rediss://… for TLS. Without it, a TENURE_LISTEN and a TENURE_TLS_CERT lead to their node."`
	Username     string        `group:"Connection" help:"The ACL user. Default: that of the URL, or default."`
	Password     string        `group:"Connection" env:"TENURE_PASSWORD,TENURE_REQUIREPASS" help:"Its password, unless the URL has one."`
	PasswordFile string        `group:"Connection" env:"TENURE_PASSWORD_FILE,TENURE_REQUIREPASS_FILE" type:"path" placeholder:"FILE" help:"A file that holds the password."`
	CACert       string        `group:"Connection" name:"cacert" type:"path" placeholder:"FILE" help:"Use TLS, and trust these certificates instead of the system's."`
	Timeout      time.Duration `group:"Connection" default:"10s" help:"How long to wait for each answer."`

	ranks loginRanks
}

//nolint:unparam // kong calls it, and wants an error
func (f *remoteFlags) AfterApply(parsed *kong.Context) error {
	f.ranks = rankLogin(parsed, "addr", "")
	return nil
}

// options never repeat a command: an operator's order must not be given twice.
func (f remoteFlags) options(ctx context.Context) (*redis.Options, error) {
	o, err := parseServer("addr", f.Addr, f.CACert, f.Timeout)
	if err == nil && f.ranks.urlRank == notGiven {
		err = aimAtOwnNode(o)
	}
	if err != nil {
		return nil, err
	}
	return o, login{"", f.Username, f.Password, f.PasswordFile, f.ranks}.addTo(ctx, o)
}

// parseServer reads the value of the named flag, a HOST:PORT or a URL. If caFile is not
// empty, it holds the certificates to trust. The errors never repeat a password.
func parseServer(flag, server, caFile string, timeout time.Duration) (*redis.Options, error) {
	logging.Disable() // it would print the errors that it also returns
	if server = strings.TrimSpace(server); !strings.Contains(server, "://") {
		server = "redis://" + server
	}
	o, err := redis.ParseURL(server)
	// Such a sign ends the host early, and what is left of the password passes for a path or options.
	_, rest, _ := strings.Cut(server, "://")
	cutShort := strings.ContainsAny(rest[:strings.LastIndexByte(rest, '@')+1], "/?#")
	if _, malformed := errors.AsType[*url.Error](err); malformed || cutShort {
		err = errors.New("want HOST:PORT or redis://[USER:PASSWORD@]HOST:PORT, with signs such as / # ? % in a password percent-encoded")
	}
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	if caFile != "" {
		host, _, _ := net.SplitHostPort(o.Addr)
		if o.TLSConfig, err = trusting(caFile, host); err != nil {
			return nil, err
		}
	}
	o.Protocol, o.DisableIdentity, o.MaxRetries, o.DialerRetries = 2, true, -1, 1
	o.DialTimeout, o.ReadTimeout, o.ContextTimeoutEnabled = timeout, timeout, true
	return o, nil
}

// talk runs a conversation with the node, all on one connection. When ctx ends, so does the
// connection, and the error is errInterrupted.
func (f remoteFlags) talk(ctx context.Context, converse func(*redis.Conn) error) error {
	o, err := f.options(ctx)
	if err != nil {
		return err
	}
	return talkTo(ctx, o, converse)
}

func talkTo(ctx context.Context, o *redis.Options, converse func(*redis.Conn) error) error {
	client := redis.NewClient(o)
	defer client.Close()
	// go-redis heeds a cancelled context only while it waits for a connection. Once it has
	// one, it would go on sending commands and waiting for their answers.
	defer context.AfterFunc(ctx, func() { client.Close() })()
	conn := client.Conn()
	defer conn.Close()
	switch err := conn.Ping(ctx).Err(); {
	case ctx.Err() != nil:
		return errInterrupted
	case err != nil && !redis.IsPermissionError(err):
		return unreached(o, err)
	}
	return orInterrupted(ctx, converse(conn))
}

// isAnswer reports whether an error is the server's reply, and not the want of one.
func isAnswer(err error) bool {
	_, is := errors.AsType[redis.Error](err)
	return is
}

// unreached explains the failure of a first command.
func unreached(o *redis.Options, err error) error {
	dialing, _ := errors.AsType[*net.OpError](err)
	switch {
	case redis.HasErrorPrefix(err, "NOAUTH"), redis.HasErrorPrefix(err, "WRONGPASS") && o.Password == "":
		return &noPasswordError{addr: o.Addr, forUser: o.Username != ""}
	case !isAnswer(err) && o.TLSConfig == nil && (dialing == nil || dialing.Op != "dial"):
		return fmt.Errorf("asking %s: %w. If it uses TLS, write rediss://%[1]s", o.Addr, err)
	}
	return fmt.Errorf("asking %s: %w", o.Addr, err)
}

var errNotTenure = errors.New("that is not a Tenure node, or is one of an older release")

// explain rewords the reply of a server that lacks one of Tenure's own commands.
func explain(err error) error {
	if redis.HasErrorPrefix(err, "unknown command") {
		return errNotTenure
	}
	return err
}

// explainOrder is explain for a command that changes the cluster, which an unanswered one may yet do.
func explainOrder(ctx context.Context, err error) error {
	if err != nil && !isAnswer(err) {
		return fmt.Errorf("%w. The command had been sent, and may still take effect: see tenure status", orInterrupted(ctx, err))
	}
	return explain(err)
}

// order sends one command, and prints done if it succeeds.
func (f remoteFlags) order(ctx context.Context, done string, args ...any) error {
	return f.talk(ctx, func(conn *redis.Conn) error {
		if err := conn.Do(ctx, args...).Err(); err != nil {
			return explainOrder(ctx, err)
		}
		_, err := fmt.Println(done)
		return err
	})
}
