package fsm_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/internal/colliding"
	"github.com/tenuredb/tenure/fsm/reply"
)

// A nameUse is a place where users' text becomes a name. Each of its lines runs once for every name, with
// the name in place of N, its number in place of #, and the key of its collection in place of K.
type nameUse struct {
	what   string
	perKey int // names in one collection; all of them if 0
	lines  []string
}

var (
	fieldLines  = []string{"HSETEX K PX 9#1 FIELDS 1 N v", "HGET K N", "HRANDFIELD K", "HPEXPIRE K 5 FIELDS 1 N"}
	memberLines = []string{"SADD K N", "SISMEMBER K N", "SRANDMEMBER K", "SPEXPIRE K 9#1 MEMBERS 1 N", "SPOP K", "SADDEX K PX 5 MEMBERS 1 N"}
	scoredLines = []string{"ZADD K 1 N", "ZRANK K N", "ZRANDMEMBER K", "ZPEXPIRE K 9#1 MEMBERS 1 N", "ZREM K N", "ZADD K # N", "ZPEXPIRE K 5 MEMBERS 1 N"}
)

var nameUses = []nameUse{
	{"keys", 0, []string{"SET N v PX 9#1", "GET N", "RANDOMKEY", "DEL N", "SET N v PX 5"}},
	{"keys of collections", 0, []string{"HSETEX N PX 9#1 FIELDS 2 a v b v", "HPEXPIRE N 5 FIELDS 2 a b"}},
	{"keys with a feed", 0, []string{"EXPIRY POLICY SET " + colliding.Name(0)[:1] + " FEED out", "EXPIRY POLICY SET o FEED log", "SET N v PX 5"}},
	{"watched keys", 0, []string{"WATCH N", "SET N v PX 5"}},
	{"packed hashes", 100, fieldLines},
	{"indexed hashes", 500, fieldLines},
	{"a large hash", 0, fieldLines},
	{"small sets", 100, memberLines},
	{"a large set", 0, memberLines},
	{"small sorted sets", 100, scoredLines},
	{"a large sorted set", 0, scoredLines},
	{"a stream", 0, []string{"XADD K 1#-0 N v", "XGROUP CREATE K N 0", "XREADGROUP GROUP N N COUNT 1 STREAMS K >"}},
}

// entries returns the log of a use. A last entry deletes what has expired.
func (u nameUse) entries(names int, name func(int) string) (log []fsm.Entry) {
	const perEntry = 100
	for _, line := range u.lines {
		var calls []command.Call
		for i := range names {
			words := strings.Fields(line)
			for j, word := range words {
				switch word {
				case "N":
					words[j] = name(i * 7919 % names) // a prime, which scatters them
				case "K":
					words[j] = fmt.Sprint("k", i/cmp.Or(u.perKey, names))
				default:
					words[j] = strings.ReplaceAll(word, "#", strconv.Itoa(i))
				}
			}
			calls = append(calls, parse(words))
		}
		for some := range slices.Chunk(calls, perEntry) {
			id := fsm.BatchID{Node: fsmtest.Node, Boot: 1, Seq: uint64(len(log) + 1)}
			log = append(log, fsm.Entry{Time: start, Batches: []fsm.Batch{{ID: id, Pipelines: []fsm.Pipeline{{Calls: some}}}}})
		}
	}
	log = append(log, fsm.Entry{Time: start + 10, DeleteBudget: fsm.Budget{Items: 2 * names, Bytes: 1 << 30}})
	for i := range log {
		log[i].Term, log[i].Limits, log[i].ClusterVersion = 1, limits, command.LatestVersion()
	}
	return log
}

// A nameCost is what a use took, and what came of it.
type nameCost struct {
	work, bytes command.Work
	left        int // bytes of data
}

// cost runs each entry twice, first on a fork. So it includes what has to be copied after a fork.
func (u nameUse) cost(t *testing.T, names int, name func(int) string) (c nameCost) {
	t.Helper()
	m := fsmtest.New(start).Machine
	for i, e := range u.entries(names, name) {
		c.bytes += allocated(func() {
			answers, work, _ := m.Measure(e)
			if len(answers) > 0 && slices.ContainsFunc(answers[0].Replies, reply.Value.IsError) {
				t.Fatalf("%s: %s", u.what, text(answers[0].Replies[:1]))
			}
			c.work += work
			m.Apply(uint64(i+3), 1, e, everyone)
		})
	}
	c.left = int(m.Progress().Bytes)
	return c
}

func TestNamesWithOneHashTakeNoMoreWorkOrMemory(t *testing.T) {
	const names = 1500
	for _, u := range nameUses {
		got, ordinary := u.cost(t, names, colliding.Name), u.cost(t, names, colliding.Ordinary)
		if got.work > 2*ordinary.work || got.bytes > 3*ordinary.bytes || got.left != ordinary.left {
			t.Errorf("%s: got %+v, and for ordinary names %+v", u.what, got, ordinary)
		}
	}
}

// No cursor can point between them, so they come in one page.
func TestEveryScanReturnsNamesWithOneHashOnce(t *testing.T) {
	const names = 700
	d := fsmtest.New(start)
	var want []string
	for i := range names {
		want = append(want, colliding.Name(i))
		for _, name := range []string{colliding.Name(i), colliding.Ordinary(i)} {
			do(d, "SET "+name+" v", "HSET h "+name+" v", "SADD s "+name, "ZADD z 1 "+name)
		}
	}
	for _, scan := range []string{"SCAN", "HSCAN h", "SSCAN s", "ZSCAN z"} {
		var got []string
		for cursor := ""; cursor != "0"; {
			page := d.Do(strings.Fields(scan + " " + cmp.Or(cursor, "0"))...)
			cursor = page.Items[0].Text
			for _, item := range page.Items[1].Items {
				if strings.HasPrefix(item.Text, want[0][:8]) {
					got = append(got, item.Text)
				}
			}
		}
		expect(t, scan+" returns them in order", slices.Equal(got, want), true)
	}
}

// BenchmarkCollidingNames reports the time for 20,000 names with one hash, over that for ordinary ones.
func BenchmarkCollidingNames(b *testing.B) {
	const names = 20_000
	for _, u := range nameUses {
		b.Run(u.what, func(b *testing.B) {
			logs := [2][]fsm.Entry{u.entries(names, colliding.Name), u.entries(names, colliding.Ordinary)}
			best := [2]time.Duration{time.Hour, time.Hour}
			for b.Loop() {
				for which, log := range logs {
					m, began := fsmtest.New(start).Machine, time.Now()
					for i, e := range log {
						m.Apply(uint64(i+3), 1, e, everyone)
					}
					best[which] = min(best[which], time.Since(began))
				}
			}
			b.ReportMetric(float64(best[0])/float64(best[1]), "colliding/ordinary")
		})
	}
}
