package raftnode

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tenuredb/tenure/raftnode/internal/apply"
	"github.com/tenuredb/tenure/raftnode/internal/batch"
)

// holdMachine keeps entries from being applied on n, by a backup that nobody reads.
func holdMachine(n *Node) (release func()) {
	r, w := io.Pipe()
	var writing sync.WaitGroup
	writing.Go(func() { _ = n.machine.WriteBackup(w) })
	_, _ = r.Read(make([]byte, 1))
	return func() {
		_ = r.Close()
		writing.Wait()
	}
}

func TestALongApplyIsReportedAndHoldsUpNoReport(t *testing.T) {
	t.Parallel()
	// This is in real time, because virtual time stands still while a goroutine waits for a mutex.
	c := newCluster(t, 3, func(cfg *Config) { cfg.ElectionTimeout = time.Second })
	leader, follower := c.roles()
	c.expect(leader, "SET a v", "OK")
	c.Await("the follower to have it", func() bool { return follower.Ready() && follower.Stats().Databases[0].Keys == 1 })
	index := leader.raft.LastIndex() + 1

	release := holdMachine(follower)
	defer release()
	c.expect(leader, "SET b v", "OK")
	c.Await("it to be unready", func() bool { return !follower.Status().Ready })
	status := follower.Status()
	if status.Applying < apply.Long || !strings.Contains(status.Waiting, fmt.Sprint("applying log entry ", index)) {
		t.Errorf("after %v, it says: %s", status.Applying, status.Waiting)
	}
	for _, err := range []error{follower.ClusterDown(), follower.readiness.Explain(batch.ErrUncertain)} {
		if !strings.Contains(err.Error(), status.Waiting) {
			t.Errorf("a command that times out gets: %v", err)
		}
	}
	if keys := follower.Stats().Databases[0].Keys; keys != 1 {
		t.Errorf("it counts %d keys", keys)
	}
	if _, answers := leader.MemberStats(t.Context())[follower.ID()]; !answers {
		t.Error("it is missing from the members' stats")
	}
	if !follower.Ready() || !follower.report().Ready {
		t.Error("logins and the other members take it for unready")
	}

	release()
	c.Await("it to be ready", func() bool {
		status := follower.Status()
		return status.Ready && status.Applying == 0 && follower.Stats().Databases[0].Keys == 2
	})
}
