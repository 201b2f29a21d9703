package simulation

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tenuredb/tenure/internal/simdisk"
	"github.com/tenuredb/tenure/raftnode"
)

const (
	// patience is how much virtual time a healed cluster gets for anything. It is less than TCP's
	// keep-alive of 15 s, so a node that waits for that to find a dead connection fails the run.
	patience = 10 * time.Second
	// pollInterval is how often a condition is looked at.
	pollInterval = 20 * time.Millisecond
)

// await waits until check succeeds. If that takes too long, the invariant is violated.
func (r *report) await(expected invariant, check func() error) {
	for limit := time.Now().Add(patience); !r.failed(); time.Sleep(pollInterval) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(limit) {
			r.violate(expected, "after %v, %v", patience, err)
		}
	}
}

func (r *report) awaitGroup(what string, group *sync.WaitGroup) {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(patience):
		r.violate(progress, "gave up waiting for %s", what)
	}
}

// heal does what an operator would once the faults have ended, and waits until all is well.
func (c *cluster) heal() {
	c.note("heal")
	for _, m := range c.members() {
		m.disk.SetFree(simdisk.DefaultFree)
	}
	c.start(c.members()...)
	c.awaitGroup("an operator's command", &c.operators)
	for _, m := range c.members() {
		if m.role == leaving {
			c.await(progress, func() error { return c.finishRemoval(m) })
		}
	}
	c.await(progress, c.checkHealth)
}

// finishRemoval follows a removal that may have been refused, or be in doubt.
func (c *cluster) finishRemoval(m *machine) error {
	leader := c.leader()
	if leader == nil {
		return errors.New("there is no leader to remove a member")
	}
	err := remove(leader, m)
	for _, other := range c.others(m) {
		s := other.status()
		if !s.Ready || slices.ContainsFunc(s.Members, func(listed raftnode.MemberStatus) bool { return listed.Name == m.name }) {
			return errors.Join(fmt.Errorf("%s has not seen the removal of %s", other, m), err)
		}
	}
	kill(m)
	m.role = outside
	c.tally.addEffect(memberRemoved)
	return nil
}

// checkHealth succeeds if all members vote, follow one leader and agree on the time. Faults such as
// an erased disk are survivable only from such a state.
func (c *cluster) checkHealth() error {
	members, leader := c.members(), c.leader()
	for _, m := range members {
		switch s := m.status(); {
		case !s.Ready:
			return fmt.Errorf("%s is not ready: %s", m, s.Waiting)
		case leader == nil || s.Leader != leader.name:
			return fmt.Errorf("%s follows %s, but %v leads", m, s.Leader, leader)
		case !s.Voter || s.Voters != len(members) || len(s.Members) != len(members):
			return fmt.Errorf("%s has the members %+v", m, s.Members)
		case !hasPresentAddresses(s, members):
			return fmt.Errorf("%s has an old address among %+v", m, s.Members)
		case s.LowDisk:
			return fmt.Errorf("%s takes its disk for low", m)
		case len(s.StrayClocks) > 0 || s.Clock != raftnode.ClockAgreed:
			return fmt.Errorf("the clock of %s is %s, with the strays %q", m, s.Clock, s.StrayClocks)
		}
	}
	return nil
}

func hasPresentAddresses(s raftnode.Status, members []*machine) bool {
	for _, listed := range s.Members {
		if !slices.ContainsFunc(members, func(m *machine) bool { return m.addr() == listed.Addr }) {
			return false
		}
	}
	return true
}

// awaitProgress waits until every client has succeeded once more. A client that did
// nothing would pass its workload's check.
func (r *report) awaitProgress(clients []*client) {
	for _, client := range clients {
		client.succeeded.Store(false)
	}
	r.await(progress, func() error {
		for _, client := range clients {
			if !client.succeeded.Load() {
				return fmt.Errorf("a client of %s gets nothing done", client.machine)
			}
		}
		return nil
	})
}

func (c *cluster) awaitEqualDigests() {
	c.await(equalData, func() error {
		var digests []string
		for _, m := range c.members() {
			node := m.running().serving()
			if node == nil {
				return fmt.Errorf("%s is down", m)
			}
			digests = append(digests, node.Digest())
		}
		if len(slices.Compact(slices.Clone(digests))) > 1 {
			return fmt.Errorf("%v have the digests %q", c.members(), digests)
		}
		return nil
	})
}

// readers returns a new client on each member.
func (c *cluster) readers() (readers []*client) {
	for _, m := range c.members() {
		readers = append(readers, c.client(m))
	}
	return readers
}
