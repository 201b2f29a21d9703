package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/alecthomas/kong"
	"github.com/redis/go-redis/v9"
)

// sourcePrefix begins the names of the flags for the source's credentials.
const sourcePrefix = "from-"

// sourceFlags say which Redis or Valkey a subcommand reads, and as which user.
type sourceFlags struct {
	From             string `group:"Source" placeholder:"URL" help:"The Redis or Valkey to copy, as HOST:PORT, redis://[USER:PASSWORD@]HOST:PORT, or rediss://… for TLS."`
	FromUsername     string `group:"Source" placeholder:"NAME" help:"Its ACL user. Default: that of the URL, or default."`
	FromPassword     string `group:"Source" placeholder:"PASSWORD" help:"That user's password, unless the URL has one."`
	FromPasswordFile string `group:"Source" type:"path" placeholder:"FILE" help:"A file that holds the password."`
	FromCACert       string `group:"Source" name:"from-cacert" type:"path" placeholder:"FILE" help:"Use TLS, and trust these certificates instead of the system's."`

	ranks loginRanks
}

//nolint:unparam // kong requires the result
func (f *sourceFlags) AfterApply(parsed *kong.Context) error {
	f.ranks = rankLogin(parsed, "from", sourcePrefix)
	return nil
}

// options returns the client options for the source, with its credentials.
func (f sourceFlags) options(ctx context.Context, timeout time.Duration) (*redis.Options, error) {
	o, err := parseServer("from", f.From, f.FromCACert, timeout)
	if err != nil {
		return nil, err
	}
	return o, login{sourcePrefix, f.FromUsername, f.FromPassword, f.FromPasswordFile, f.ranks}.addTo(ctx, o)
}

// connectBoth returns the client options for the source and the target, once each has accepted its credentials.
func (f sourceFlags) connectBoth(ctx context.Context, target remoteFlags) (from, to *redis.Options, err error) {
	from, err = f.options(ctx, target.Timeout)
	if err != nil {
		return nil, nil, err
	}
	to, err = target.options(ctx)
	if err != nil {
		return nil, nil, err
	}
	if from.DB != 0 || to.DB != 0 {
		return nil, nil, errors.New("every database is copied, each to the same number: leave the number out of the URL")
	}
	if err := ping(ctx, from); err != nil {
		if refused, ok := errors.AsType[*noPasswordError](err); ok {
			refused.prefix = sourcePrefix
		}
		return nil, nil, fmt.Errorf("the source: %w", err)
	}
	if err := ping(ctx, to); err != nil {
		return nil, nil, fmt.Errorf("the target: %w", err)
	}
	return from, to, nil
}

// ping checks that a server can be reached, and that it accepts the credentials.
func ping(ctx context.Context, o *redis.Options) error {
	return withConn(ctx, o, func(*redis.Conn) error { return nil })
}
