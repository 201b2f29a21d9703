package simulation

import (
	"context"
	"fmt"

	"github.com/tenuredb/tenure/protocol/session"
)

// Amid other faults these commands may fail. What matters is that they do no harm.
var operatorFaults = []fault{
	{name: "hand-over", inject: func(a *attack) {
		to := pick(a.random, "", a.peer.name)
		a.operators.Go(func() { _ = a.handOver(a.target, to) })
	}},
	{name: "snapshot", inject: func(a *attack) {
		a.operators.Go(func() {
			if a.target.operate(func(_ context.Context, node *session.Node) error { return node.Snapshot() }) == nil {
				a.tally.addEffect(snapshotTaken)
			}
		})
	}},
}

// operate gives the machine's node an operator's command.
func (m *machine) operate(command func(context.Context, *session.Node) error) error {
	p := m.running()
	node := p.serving()
	if node == nil {
		return fmt.Errorf("%s is down", m)
	}
	return command(p.ctx, node)
}

// handOver asks a machine to make the named member lead, or for "" any other than the leader.
func (c *cluster) handOver(via *machine, to string) error {
	return via.operate(func(ctx context.Context, node *session.Node) error {
		before := node.Status().Leader
		after, err := node.TransferLead(ctx, to)
		if err == nil && after != before {
			c.tally.addEffect(handedOver)
		}
		return err
	})
}

// remove asks a machine to take another out of the cluster.
func remove(via, m *machine) error {
	return via.operate(func(ctx context.Context, node *session.Node) error { return node.Remove(ctx, m.name) })
}
