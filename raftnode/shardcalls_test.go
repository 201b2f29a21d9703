package raftnode

import (
	"context"
	"testing"
	"time"
)

func TestALeadLastsFromItsElectionToItsLoss(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		leader, follower := c.roles()
		first, err := leader.AwaitLead(c.T.Context())
		if err != nil || first.Err() != nil {
			c.T.Fatalf("the leader got %v", err)
		}
		ended, cancel := context.WithCancel(c.T.Context())
		cancel()
		if _, err := leader.AwaitLead(ended); err == nil {
			c.T.Error("a caller that had stopped was given a lead")
		}
		elected := make(chan bool, 1)
		go func() {
			second, err := follower.AwaitLead(c.T.Context())
			now, sure := follower.Now()
			elected <- err == nil && second.Err() == nil && sure && time.Since(time.UnixMilli(now)).Abs() < 10*time.Millisecond
		}()
		time.Sleep(time.Second)
		if len(elected) > 0 {
			c.T.Fatal("a follower was told that it leads")
		}
		c.elect(follower)
		if !<-elected {
			c.T.Error("the new leader has no lead, or not the time")
		}
		c.Await("the end of the first lead", func() bool { return first.Err() != nil })

		c.Stop(c.Index(leader))
		if _, err := leader.AwaitLead(c.T.Context()); err == nil {
			c.T.Error("a closed node was told that it leads")
		}
	})
}
