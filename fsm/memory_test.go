package fsm_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
)

const oom = "OOM command not allowed when used memory > 'maxmemory'."

// A node that loads a snapshot counts anew, and must come to what the others have kept count of.
func TestTheSizeOfTheDataFollowsEveryChange(t *testing.T) {
	if testing.Short() {
		t.Skip("long, and on one goroutine")
	}
	m := fsm.New()
	for i, r := range newLog(1, fullLog) {
		if r.apply(m, nobody); i%25 == 0 {
			expect(t, fmt.Sprint("bytes after entry ", i), m.Progress().Bytes, restore(t, fsm.New(), snapshot(m)).Progress().Bytes)
		}
	}
	d := fsmtest.New(start)
	expect(t, "the sizes that the format fixes", do(d, "SET k value", "MEMORY USAGE k", "SADD s ab c", "MEMORY USAGE s"), "OK 103 2 293")
	expect(t, "their sum", d.Machine.Progress().Bytes, 103+293)
}

func TestPastMaxMemoryOnlyGrowthIsRefused(t *testing.T) {
	d := fsmtest.New(start)
	d.Runner, d.MaxMemory = plainRunner{}, 1000
	expect(t, "on the way", do(d, "SET brief v PX 5", "HSET h a 1 b 2", "SETRANGE big 2000 x"), "OK 2 2001")
	for _, line := range []string{"SET k v", "INCR n", "HSET h c 3", "COPY big other", "APPEND big x"} {
		expect(t, line, do(d, line), oom)
	}
	expect(t, "a script", do(d, "EVAL SET,k,v 0"), "["+oom+"]")
	expect(t, "a transaction", do(d, "EXEC DEL h | SET k v"), "EXECABORT Transaction discarded because of: "+oom)
	expect(t, "the rest", do(d, "STRLEN big", "EXPIRE h 100", "HDEL h a", "EXEC HLEN h | PERSIST h"), "2001 1 1 [1 1]")
	d.Advance(time.Second)
	d.DeleteOverdue()
	expect(t, "keys, none evicted", do(d, "DBSIZE"), "2")
	expect(t, "with room again", do(d, "DEL big", "SET k v"), "1 OK")
}

func TestOneEntryCannotOverrunMaxMemory(t *testing.T) {
	n, lines := newNode(t), make([]string, 40)
	for i := range lines {
		lines[i] = fmt.Sprintf("SETRANGE k%d 8000000 x", i)
	}
	limited := func(lines ...string) {
		e := n.entry(start, lines...)
		e.ClusterVersion, e.MaxMemory = command.LatestVersion(), 1<<20
		n.apply(e)
	}
	limited(lines...)
	expect(t, "keys from a pipeline", n.write(start, "DBSIZE", "FLUSHALL"), "1 OK")
	// What has begun goes on, but not for ever.
	limited("EXEC " + strings.Join(lines, " | "))
	expect(t, "keys from a transaction", n.read(start, "DBSIZE"), "9")
}
