package main

import (
	"context"
)

type clockCmd struct {
	Trust  clockTrustCmd  `cmd:"" help:"Start from the leader's wall clock, when no majority agrees on the time after a cold start."`
	Rewind clockRewindCmd `cmd:"" help:"Lower cluster time to that of most wall clocks, once they have been set right."`
}

type clockTrustCmd struct {
	Remote remoteFlags `embed:""`
}

func (*clockTrustCmd) Help() string {
	return "Check the leader's clock first. If it is ahead, keys expire early, and for good."
}

func (c *clockTrustCmd) Run(ctx context.Context) error {
	return c.Remote.changeOwnShard(ctx, "Cluster time now runs from the leader's wall clock.", "CLOCK", "TRUST")
}

type clockRewindCmd struct {
	Remote remoteFlags `embed:""`
}

func (*clockRewindCmd) Help() string {
	return "Nothing that has expired comes back. Deadlines keep their numbers, so those that " +
		"were set while the time was ahead lie that much further off."
}

func (c *clockRewindCmd) Run(ctx context.Context) error {
	return c.Remote.changeOwnShard(ctx, "Cluster time now agrees with the wall clocks.", "CLOCK", "REWIND")
}
