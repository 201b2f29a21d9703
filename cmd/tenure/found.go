package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/tenuredb/tenure/internal/credentials"
	"github.com/tenuredb/tenure/raftnode"
)

type foundCmd struct {
	Nodes   []addrList    `arg:"" name:"peer-addr" help:"The peer port of every node, as HOST:PORT."`
	Yes     bool          `help:"Found the cluster. Without this, the command only looks."`
	Timeout time.Duration `default:"1m" help:"How long to wait for the nodes."`

	ClusterSecret     string `group:"Security" placeholder:"SECRET" help:"The nodes' secret."`
	ClusterSecretFile string `group:"Security" type:"path" placeholder:"FILE" help:"A file that holds it."`
	PeerCert          string `group:"Security" type:"path" placeholder:"FILE" and:"peer" help:"Instead of a secret, a certificate chain such as the nodes have."`
	PeerKey           string `group:"Security" type:"path" placeholder:"FILE" and:"peer" help:"Its private key."`
	PeerCA            string `group:"Security" name:"peer-ca" type:"path" placeholder:"FILE" and:"peer" help:"The authority of the nodes' certificates."`
}

func (*foundCmd) Help() string {
	return "Nodes that all have --join never found a cluster by themselves, so erased disks cannot start a second one. " +
		"This command founds one once every node is up and empty. If any of them has data, it changes nothing, and exits with 0. " +
		"Name all the nodes: it cannot know of data on one that you leave out and that is down."
}

//nolint:unparam // kong requires the result
func (*foundCmd) AfterApply(parsed *kong.Context) error {
	keepHighest(parsed, "cluster-secret", "cluster-secret-file", "peer-cert")
	return nil
}

func (c *foundCmd) Run(ctx context.Context) error {
	if err := checkRange("timeout", c.Timeout, time.Second, 24*time.Hour); err != nil {
		return err
	}
	guard, err := c.guard()
	if err != nil {
		return err
	}
	founder := raftnode.NewFounder(guard, slices.Concat(c.Nodes...), func(obstacle string) { fmt.Fprintln(os.Stderr, "Waiting:", obstacle) })
	founder.Confirmed = c.Yes
	limited, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	outcome, err := founder.Run(limited)
	switch {
	case errors.Is(err, raftnode.ErrUnconfirmed):
		return unchanged(fmt.Errorf("%w. If no other node has its data, add --yes", err))
	case err != nil && outcome.Founded:
		return fmt.Errorf("a cluster was founded, but is not whole yet: %w", orInterrupted(ctx, err))
	case err != nil:
		return orInterrupted(ctx, err)
	case outcome.Founded:
		_, err = fmt.Printf("Founded cluster %s.\n", outcome.Cluster)
	default:
		_, err = fmt.Printf("Founded nothing, as %s has the data of cluster %s. See tenure status.\n", outcome.Holder, outcome.Cluster)
	}
	return err
}

func (c *foundCmd) guard() (*raftnode.Guard, error) {
	return securityFlags{
		ClusterSecret: c.ClusterSecret, ClusterSecretFile: c.ClusterSecretFile, PeerCert: c.PeerCert, PeerKey: c.PeerKey, PeerCA: c.PeerCA,
	}.peerGuard(new(credentials.Watcher), "")
}
