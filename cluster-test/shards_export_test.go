package clustertest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/protocol/sharding"
)

func TestAnExportOfShardsHasTheExpiriesInOutboxes(t *testing.T) {
	t.Parallel()
	shards, jobs := loneShards(t, 2), numbered("", 200, "job:%d")
	owner, file := shards.Owner("done").Nodes[0], filepath.Join(t.TempDir(), "dump.rdb")
	converse(t, owner.Dial(), "EXPIRY POLICY SET job: FEED done", "OK", "XGROUP CREATE done workers 0 MKSTREAM", "OK")

	point := holdUpAroundPause(t, shards[0].Nodes[0].Addr)
	run := startTool(t, "export", file, "--addr", point.addr, patientTool)
	point.meanwhile(func() {})
	point.meanwhile(func() {
		setOnOwners(t, shards, jobs, "PX", "1")
		awaitShards(shards, "every job to expire, and some to wait in an outbox", func(s []sharding.ShardReport) bool {
			held := s[0].HeldExpiries + s[1].HeldExpiries
			return held > 0 && held+int(owner.Do("XLEN done").Int) == len(jobs)
		})
	})
	run.expect(0, "1 key and")

	if os.Getenv(string(harness.Redis)) != "" {
		read := loadExport(t, shards[0], harness.Redis, file).do("XREADGROUP", "GROUP", "workers", "w", "STREAMS", "done", ">")
		if got := len(read.Items[0].Items[1].Items); got != len(jobs) {
			t.Errorf("a worker gets %d entries from Redis, want %d", got, len(jobs))
		}
	}
}
