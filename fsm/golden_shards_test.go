package fsm_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/shard"
)

// shardGolden is like the other goldens, and must never be written again either. Its log is that of a shard: it has steps
// in every order, and its snapshot is from the middle of a move. The history covers the whole state after each entry.
var shardGolden = golden{folder: "shard9", snapshotIndex: 493, history: "fa66be64067cffe122b317c0932a44781b5c5bd0e9d783b8159cedfb00e07c04"}

func TestAShardsLogAndSnapshotOpen(t *testing.T) {
	m, history := fsm.New(), sha256.New()
	for i, r := range shardGolden.log(t) {
		r.apply(m, nobody)
		history.Write(snapshot(m))
		if i+1 == shardGolden.snapshotIndex {
			saved := shardGolden.read(t, "snapshot")
			expect(t, "the snapshot is that of a replay", bytes.Equal(snapshot(m), saved), true)
			m = restore(t, fsm.New(), saved)
		}
	}
	expect(t, "the states on the way", fmt.Sprintf("%x", history.Sum(nil)), shardGolden.history)
}

// TestWriteShardGolden is TestWriteGolden for a format that changes what shards store.
func TestWriteShardGolden(t *testing.T) {
	if *writeGolden == "" {
		t.Skip("needs -write-golden")
	}
	if err := os.Mkdir(*writeGolden, 0o755); err != nil {
		t.Fatalf("golden files are written once, and never again: %v", err)
	}
	d := newDisorder(t, 1)
	first := d.shards[0]
	for range 4000 {
		d.play()
	}
	d.settle()
	showMovesOfLargeKeys(first, d.shards[1])
	for _, step := range []shard.Step{
		&shard.Publish{Messages: []shard.Message{{Channel: "news", Payload: "text"}}}, &shard.Pause{Token: "t", Millis: 9}, &shard.Resume{Token: "t"},
		&shard.Enlist{Shard: shard.Shard{Group: "fourth"}}, &shard.Delist{ID: 4},
	} {
		first.must(step)
	}

	log, m, history := []record{{members: []string{"test"}}}, fsm.New(), sha256.New()
	encoded := wire.AppendString(wire.AppendString(nil, "test"), "")
	for _, entry := range first.Log {
		log, encoded = append(log, record{entry: entry}), wire.AppendString(wire.AppendString(encoded, ""), string(entry))
	}
	var saved *fsm.Machine
	for _, r := range log {
		r.apply(m, nobody)
		history.Write(snapshot(m))
		if ledger := m.Ledger(); saved == nil && m.Shard().IsFrozen() && len(ledger.Outboxes) > 0 && len(ledger.Receipts) > 0 {
			saved = m.Fork()
		}
	}
	for name, data := range map[string][]byte{"log": encoded, "snapshot": snapshot(saved)} {
		if err := writeZipped(name, data); err != nil {
			t.Fatal(err)
		}
	}
	t.Logf("snapshot at %d; history %x", saved.Progress().Index, history.Sum(nil))
}

// showMovesOfLargeKeys has the target load a large key of each type, and then edits of them.
func showMovesOfLargeKeys(target, source testShard) {
	moveSlots(target, source, slotsOf("large"))
	for _, line := range []string{
		"HSET {large}hash" + manyFields(), "RPUSH {large}list" + manyFields(), "SADD {large}set" + manyFields(), "ZUNIONSTORE {large}zset 1 {large}set",
		"SETRANGE {large}string 40000 x", "XADD {large}stream 1 f v", "XGROUP CREATE {large}stream g 0", "LEASE ACQUIRE {large}lease me 100000",
	} {
		source.says(line, "")
	}
	m := beginMove(source, target, slotsOf("large"))
	m.copyChanges()
	for _, line := range []string{
		"HSETEX {large}hash PX 100000 FIELDS 1 7 changed", "HDEL {large}hash 8", "LMOVE {large}list {large}list LEFT RIGHT", "SREM {large}set 7", "ZINCRBY {large}zset 1 7",
		"SETBIT {large}string 7 1", "XREADGROUP GROUP g c STREAMS {large}stream >", "XDEL {large}stream 1", "LEASE RELEASE {large}lease me",
	} {
		source.says(line, "")
	}
	m.freezeAndPrepare()
	m.handOver()
	target.sweep()
}
