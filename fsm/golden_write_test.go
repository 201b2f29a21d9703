package fsm_test

import (
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/internal/wire"
)

var writeGolden = flag.String("write-golden", "", "write the golden files of a new format into this folder, which must not exist")

// TestWriteGolden makes the files of a new format, and logs the values that pin them:
//
//	go test ./fsm -run TestWriteGolden -v -write-golden testdata/format2
func TestWriteGolden(t *testing.T) {
	if *writeGolden == "" {
		t.Skip("needs -write-golden")
	}
	if err := os.Mkdir(*writeGolden, 0o755); err != nil {
		t.Fatalf("golden files are written once, and never again: %v", err)
	}
	var encoded []byte
	var saved *fsm.Machine
	log, m, history := newLog(1, fullLog), fsm.New(), sha256.New()
	for i := range log {
		if i == fullLog/2 {
			copy(log[i:], showcase(m))
		}
		encoded = wire.AppendString(wire.AppendString(encoded, strings.Join(log[i].members, ",")), string(log[i].entry))
		log[i].apply(m, nobody)
		history.Write([]byte(m.Digest()))
		if i == fullLog/2+1 {
			saved = m.Fork()
		}
	}
	expect(t, "held expiries in the snapshot", saved.Progress().Held, 6)
	expect(t, "following mode in the snapshot", saved.Stats(0).Import.Stage, "following")
	expect(t, "waiting lists in the snapshot", saved.WaitingLists() > 0, true)
	if err := errors.Join(writeZipped("log", encoded), writeZipped("snapshot", snapshot(saved))); err != nil {
		t.Fatal(err)
	}
	t.Logf("snapshot at %d with digest %s; final digest %s; history %x", saved.Progress().Index, saved.Digest(), m.Digest(), history.Sum(nil))
}

// showcase returns two entries after which a snapshot has a record of every kind. The
// workload leaves their database alone.
func showcase(m *fsm.Machine) []record {
	id, now := m.LastBatch("n1"), m.Progress().Time
	id.Seq++
	b := batch(id, "IMPORT ABORT", "SELECT 3", "CONFIG SET notify-keyspace-events AnocKESTIV", "SCRIPT LOAD "+knownScript,
		"SET string v EX 100", "SET overdue v PX 1",
		"HSETEX hash EX 100 FIELDS 1 f v", "HSET large-hash"+manyFields(), "HPEXPIRE large-hash 1 FIELDS 1 7",
		"RPUSH list b a b", "RPUSH large-list"+manyFields(), "SADD set b a", "SADD large-set"+manyFields(),
		"ZADD zset -inf a 0.1 b", "ZUNIONSTORE large-zset 2 zset large-set",
		"SPEXPIRE large-set 1 MEMBERS 1 7", "SEXPIRE set 100 MEMBERS 1 a", "ZEXPIRE zset 100 MEMBERS 1 b", "ZPEXPIRE large-zset 1 MEMBERS 1 7",
		"XADD stream 1 a b a c", "XADD stream 2 d e", "XGROUP CREATE stream g 0", "XREADGROUP GROUP g c STREAMS stream >", "XDEL stream 1",
		"XGROUP CREATE empty-stream g $ MKSTREAM", "EXPIRY POLICY SET large DEFAULT 5 MAX 9 FEED stream WITHVALUES MAXLEN 7",
		"EXPIRY POLICY SET timed: IDLE 100000 LIFETIME 200000", "SET timed:string v EX 300", "HSET timed:hash f v",
		"LEASE ACQUIRE lease me 100000", "LEASE ACQUIRE lease you 100000 BLOCK 0", "ONCE record 100000 HGETALL hash",
		"CONFIG SET maxmemory default maxmemory-policy volatile-ttl lfu-log-factor 3", "EXPIRY POLICY SET kept: NOEVICT",
		"XADD newer IDMP producer message * f v", "XGROUP CREATE newer g 0", fmt.Sprint("XNACK newer g FAIL IDS 1 ", now, " FORCE"),
		"WATCH string missing list", "RPUSH list c", "ACL SETUSER kept on ~a (%R~b +get)")
	// Past maxmemory a feed with an entry is full, so these expiries are held.
	fill, remove := []string{"SELECT 3", "SETRANGE ballast 1000000 x"}, "DEL ballast"
	for i := range 70 {
		fill, remove = append(fill, fmt.Sprint("COPY ballast ballast", i)), fmt.Sprint(remove, " ballast", i)
	}
	b.Pipelines = append(b.Pipelines, pipeline(append(fill, "EXPIRY POLICY SET fed: FEED stream WITHVALUES", "SET fed:string v PX 1",
		"HSET fed:hash f v", "PEXPIRE fed:hash 1", "HSETEX fed:fields PX 1 FIELDS 2 f v g w", "ZADD fed:zset 0.1 a", "ZPEXPIRE fed:zset 1 MEMBERS 1 a",
		"XADD fed:stream 1 f v", "PEXPIRE fed:stream 1")...))
	b.Pipelines[0].Calls = append(b.Pipelines[0].Calls, parse([]string{"BACKUP", "LOAD", "id", "0", smallBackup()[:len(smallBackup())-3]}))
	b.Pipelines[0].Calls = append(b.Pipelines[0].Calls, parse([]string{"FUNCTION", "LOAD", "REPLACE", "#!lua name=plain\n" + knownScript}))
	first := rehearse(m, fsm.Entry{Term: 1, Time: now, Limits: limits, Batches: []fsm.Batch{b}})
	id.Seq++
	last := batch(id, "SELECT 3", "DEL fed:string fed:hash fed:fields fed:zset fed:stream", remove)
	tool := pipeline("IMPORT BEGIN golden old:6379 FORCE", "EXEC IMPORT APPLY golden 1 SOURCES 1 a AT a id 7 3", "IMPORT REQUEST token 100", "IMPORT REFUSE golden token busy")
	tool.Conn = 7 // or its EXEC would end the watches
	last.Pipelines = append(last.Pipelines, tool)
	second := fsm.Entry{Term: 1, Time: now + 2, Limits: limits, MaxMemory: 1, Batches: []fsm.Batch{last}}
	return []record{{entry: first.Encode()}, {entry: second.Encode()}}
}

func writeZipped(name string, data []byte) error {
	file, err := os.Create(filepath.Join(*writeGolden, name+".gz"))
	if err != nil {
		return err
	}
	zipper := gzip.NewWriter(file)
	_, err = zipper.Write(data)
	return errors.Join(err, zipper.Close(), file.Close())
}
