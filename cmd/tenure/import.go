package main

import (
	"context"
	"errors"
)

// importCmd chooses among the ways to import. Each is in a file whose name begins with import_.
type importCmd struct {
	Source sourceFlags `embed:""`
	Remote remoteFlags `embed:""`

	Follow  bool `env:"-" xor:"following" help:"Copy as a replica of the source, and keep applying its writes until the cut-over. Meanwhile the cluster serves only reads."`
	CutOver bool `env:"-" xor:"following" help:"Once the source takes no more writes, have the running --follow apply the last ones and let the cluster take writes."`
	Abort   bool `env:"-" xor:"following" help:"Stop following now, however much has been copied. The cluster keeps its keys, and takes writes."`

	Prune  bool `env:"-" help:"Also delete the target's keys and libraries that the source does not have."`
	DryRun bool `help:"Write nothing. Report the size, the memory needed, and whatever would not be copied."`
}

func (c *importCmd) Run(ctx context.Context) error {
	switch {
	case c.Prune && (c.CutOver || c.Abort):
		return errors.New("--cut-over and --abort delete nothing: leave out --prune")
	case c.DryRun && (c.CutOver || c.Abort):
		return errors.New("--cut-over and --abort have no dry run: leave out --dry-run, and unset TENURE_DRY_RUN")
	case c.CutOver:
		return c.cutOver(ctx)
	case c.Abort:
		return c.abort(ctx)
	case c.Source.From == "":
		return errors.New("missing flags: --from=URL")
	case c.Source.isFile() && c.Follow:
		return errFollowFile
	case c.Source.isFile() && c.Prune:
		return errPruneFile
	case c.DryRun:
		return c.dryRun(ctx)
	case c.Source.isFile():
		return c.file(ctx)
	case c.Follow:
		return c.Source.explainUnknownHost(c.follow(ctx))
	}
	return c.Source.explainUnknownHost(c.scan(ctx))
}
