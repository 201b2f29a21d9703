package main

import (
	"context"
	"errors"
)

// importCmd chooses among the ways to import. Each is in a file whose name begins with import_.
type importCmd struct {
	Source sourceFlags `embed:""`
	Remote remoteFlags `embed:""`

	Prune bool `env:"-" help:"Also delete the target's keys and libraries that the source does not have."`
}

func (c *importCmd) Run(ctx context.Context) error {
	if c.Source.From == "" {
		return errors.New("missing flags: --from=URL")
	}
	return c.scan(ctx)
}
