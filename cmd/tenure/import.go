package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/alecthomas/kong"
	"github.com/redis/go-redis/v9"
	"github.com/schollz/progressbar/v3"

	"github.com/tenuredb/tenure/internal/importer"
)

// sourcePrefix begins the names of the flags for the source's credentials.
const sourcePrefix = "from-"

type importCmd struct {
	From             string `group:"Source" required:"" placeholder:"URL" help:"The Redis or Valkey to copy, as HOST:PORT, redis://[USER:PASSWORD@]HOST:PORT, or rediss://… for TLS."`
	FromUsername     string `group:"Source" placeholder:"NAME" help:"Its ACL user. Default: that of the URL, or default."`
	FromPassword     string `group:"Source" placeholder:"PASSWORD" help:"That user's password, unless the URL has one."`
	FromPasswordFile string `group:"Source" type:"path" placeholder:"FILE" help:"A file that holds the password."`
	FromCACert       string `group:"Source" name:"from-cacert" type:"path" placeholder:"FILE" help:"Use TLS, and trust these certificates instead of the system's."`

	Remote remoteFlags `embed:""`

	ranks loginRanks
}

//nolint:unparam // kong requires the result
func (c *importCmd) AfterApply(parsed *kong.Context) error {
	c.ranks = rankLogin(parsed, "from", sourcePrefix)
	return nil
}

func (c *importCmd) Run(ctx context.Context) error {
	plan, err := c.prepare(ctx)
	if err != nil {
		return orInterrupted(ctx, err)
	}
	for _, warning := range plan.Warnings {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
	refused, err := importLibraries(ctx, plan)
	if err != nil {
		return orInterrupted(ctx, err)
	}
	bar := newProgress("importing", max(1, plan.Keys), progressbar.OptionSetItsString("keys"))
	totals, err := plan.Run(ctx, importProgress{bar})
	_ = bar.Clear()
	fmt.Printf("%d copied, %d expired or deleted meanwhile, %d not copied\n", totals.Copied, totals.Vanished, totals.Skipped)
	switch {
	case err != nil:
		return fmt.Errorf("%w\nThe import is incomplete, but no key is half copied. It is safe to run it again", orInterrupted(ctx, err))
	case totals.Skipped > 0:
		return fmt.Errorf("could not copy %d of the keys", totals.Skipped)
	case refused > 0:
		return fmt.Errorf("could not copy %d of the libraries", refused)
	}
	return nil
}

// importLibraries copies the libraries of functions, says what became of them, and counts those that were refused.
func importLibraries(ctx context.Context, plan *importer.Plan) (int, error) {
	copied, refused, err := plan.CopyLibraries(ctx)
	for _, library := range refused {
		fmt.Printf("not copied: library %s: %s\n", library.Name, library.Reason)
	}
	if copied+len(refused) > 0 {
		fmt.Printf("libraries of functions: %d copied, %d not copied\n", copied, len(refused))
	}
	return len(refused), err
}

func (c *importCmd) prepare(ctx context.Context) (*importer.Plan, error) {
	from, err := c.sourceOptions(ctx)
	if err != nil {
		return nil, err
	}
	to, err := c.Remote.options(ctx)
	if err != nil {
		return nil, err
	}
	if from.DB != 0 || to.DB != 0 {
		return nil, errors.New("every database is copied, each to the same number: leave the number out of the URL")
	}
	if err := ping(ctx, from); err != nil {
		if refused, ok := errors.AsType[*noPasswordError](err); ok {
			refused.prefix = sourcePrefix
		}
		return nil, fmt.Errorf("the source: %w", err)
	}
	if err := ping(ctx, to); err != nil {
		return nil, fmt.Errorf("the target: %w", err)
	}
	return importer.Prepare(ctx, *from, *to)
}

func (c *importCmd) sourceOptions(ctx context.Context) (*redis.Options, error) {
	o, err := parseServer("from", c.From, c.FromCACert, c.Remote.Timeout)
	if err != nil {
		return nil, err
	}
	return o, login{sourcePrefix, c.FromUsername, c.FromPassword, c.FromPasswordFile, c.ranks}.addTo(ctx, o)
}

// ping checks that a server can be reached, and that it accepts the credentials.
func ping(ctx context.Context, o *redis.Options) error {
	return withConn(ctx, o, func(*redis.Conn) error { return nil })
}

// importProgress is an importer.Observer that draws a progress bar. It ignores failures to draw.
type importProgress struct{ bar *progressbar.ProgressBar }

func (p importProgress) Advanced(keys int) {
	// The source may have grown since it was counted. A bar that reaches its end disappears for good,
	// so the end is kept ahead.
	done := p.bar.State().CurrentNum + int64(keys)
	if done >= p.bar.GetMax64() {
		p.bar.ChangeMax64(done + 1)
	}
	_ = p.bar.Add(keys)
}

func (p importProgress) Skipped(db int, key, reason string) {
	_ = p.bar.Clear()
	fmt.Printf("not copied: db %d, key %s: %s\n", db, quoteKey(key), reason)
}

func (p importProgress) Omitted(db int, key, what string) {
	_ = p.bar.Clear()
	fmt.Fprintf(os.Stderr, "warning: db %d, key %s: %s\n", db, quoteKey(key), what)
}

func quoteKey(key string) string {
	const longestName = 1024
	name := fmt.Sprintf("%q", key[:min(len(key), longestName)])
	if len(key) > longestName {
		name += fmt.Sprintf("... (%d bytes)", len(key))
	}
	return name
}
