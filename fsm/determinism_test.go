package fsm_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
)

// interruptions are what may happen to a node between two entries. Each returns the
// machine that goes on.
var interruptions = map[string]func(*rapid.T, *fsm.Machine) *fsm.Machine{
	"restart from a snapshot": func(t *rapid.T, m *fsm.Machine) *fsm.Machine {
		return restore(t, fsm.New(), snapshot(m.Fork()))
	},
	"install a snapshot over other data": func(t *rapid.T, m *fsm.Machine) *fsm.Machine {
		return restore(t, replay(newLog(0, min(int(m.Progress().Index), 10))), snapshot(m))
	},
	"write to a fork and throw it away": func(t *rapid.T, m *fsm.Machine) *fsm.Machine {
		scribble(t, m.Fork())
		return m
	},
	"go on with a fork, and write to the original": func(t *rapid.T, m *fsm.Machine) *fsm.Machine {
		fork := m.Fork()
		scribble(t, m)
		return fork
	},
}

func restore(t rapid.TB, m *fsm.Machine, data []byte) *fsm.Machine {
	t.Helper()
	if err := m.Restore(bytes.NewReader(data)); err != nil {
		t.Fatal(err)
	}
	return m
}

// scribble applies another log. A batch in it is applied whatever came before.
func scribble(t *rapid.T, m *fsm.Machine) {
	record{members: []string{}}.apply(m, nobody)
	for _, r := range newLog(rapid.Uint64().Draw(t, "other log"), 15) {
		r.apply(m, nobody)
	}
}

// withWholeStrings joins the chunks of the strings in an outcome's replies. How a long string is divided
// depends on its node's last snapshot, and no client can see it.
func withWholeStrings(o fsm.Outcome) fsm.Outcome {
	for _, result := range o.Results {
		for i := range result.Answers {
			result.Answers[i].Replies = joinChunks(result.Answers[i].Replies)
		}
	}
	return o
}

func joinChunks(values []reply.Value) []reply.Value {
	values = slices.Clone(values)
	for i, v := range values {
		if v.Kind == reply.KindChunked {
			values[i] = reply.Bulk(v.Joined())
		} else {
			values[i].Items = joinChunks(v.Items)
		}
	}
	return values
}

func TestOneLogGivesOneState(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const length = 120
		log := newLog(rapid.Uint64().Draw(t, "log"), length)
		cuts := rapid.MapOfN(rapid.IntRange(0, length-1), rapid.SampledFrom(slices.Sorted(maps.Keys(interruptions))), 1, 12).Draw(t, "cuts")

		straight, silent, cut := fsm.New(), fsm.New(), fsm.New()
		for i, r := range log {
			if name, ok := cuts[i]; ok {
				cut = interruptions[name](t, cut)
			}
			want := withWholeStrings(r.outcome(straight, everyone))
			if got := withWholeStrings(r.outcome(cut, everyone)); !reflect.DeepEqual(got, want) {
				t.Fatalf("entry %d gives\n%.2000s\nand, straight through,\n%.2000s", i+1, fmt.Sprint(got), fmt.Sprint(want))
			}
			if got := r.outcome(silent, nobody); !reflect.DeepEqual(got.Notices, want.Notices) {
				t.Fatalf("without replies, entry %d has the notices\n%.2000s\nand not\n%.2000s", i+1, fmt.Sprint(got.Notices), fmt.Sprint(want.Notices))
			}
			if i%10 == 9 {
				sameState(t, "after interruptions", cut, straight)
				sameState(t, "without replies", silent, straight)
			}
		}
		// Only now, as Digest forks: the straight machine has changed all its records in place.
		if got, other, want := cut.Digest(), silent.Digest(), straight.Digest(); got != want || other != want {
			t.Fatalf("the digests are %s after interruptions, %s without replies, and %s straight through", got, other, want)
		}
	})
}

func sameState(t rapid.TB, how string, got, want *fsm.Machine) {
	t.Helper()
	if got.Progress() != want.Progress() || got.Stats(0) != want.Stats(0) {
		t.Fatalf("%s:\n%+v %+v\nwant\n%+v %+v", how, got.Progress(), got.Stats(0), want.Progress(), want.Stats(0))
	}
	if !bytes.Equal(snapshot(got), snapshot(want)) {
		t.Fatalf("%s, the state differs at index %d", how, want.Progress().Index)
	}
}

// Under -race, this shows that a fork shares nothing that either side writes.
func TestSnapshotsStreamWhileWritesGoOn(t *testing.T) {
	const every = 10
	log := newLog(2, 600)
	streamed := make([]*fsm.Machine, len(log)/every)
	live := fsm.New()
	var workers errgroup.Group
	for i, r := range log {
		if i%every == 0 {
			fork, loaded := live.Fork(), fsm.New()
			streamed[i/every] = loaded
			in, out := io.Pipe()
			workers.Go(func() error { return out.CloseWithError(fork.WriteSnapshot(out)) })
			workers.Go(func() error { defer in.Close(); return loaded.Restore(in) })
			workers.Go(func() error {
				trial := fork.Fork()
				for _, r := range log[i : i+every] {
					r.apply(trial, everyone)
				}
				live.Digest()
				fsmtest.Read(live, pipeline("HGETALL h", "KEYS *", "GET a", "LRANGE l 0 -1", "SMEMBERS s", "ZRANGE z 0 -1"), fsm.Moment{}, limits)
				return nil
			})
		}
		r.apply(live, nobody)
	}
	if err := workers.Wait(); err != nil {
		t.Fatal(err)
	}
	want := fsm.New()
	for i, r := range log {
		if i%every == 0 {
			sameState(t, "streamed", streamed[i/every], want)
		}
		r.apply(want, nobody)
	}
	sameState(t, "after the streams", live, want)
}

func TestDigestCoversContentsAndNothingElse(t *testing.T) {
	digest := func(lines ...string) string {
		n := newNode(t)
		n.write(start, lines...)
		return n.Digest()
	}
	const zeros = "0000000000000000000000000000000000000000"
	if got := digest("SET k v", "DEL k"); got != zeros {
		t.Errorf("an empty machine has the digest %s", got)
	}
	if digest("HSET h f 1 g 2", "SET a 12") != digest("SET a 1", "APPEND a 2", "HSET h g 2", "HSET h f 1") {
		t.Error("the digest depends on how the data came about")
	}
	seen := map[string][]string{zeros: nil}
	for _, lines := range [][]string{
		{"SET a bc"}, {"SET ab c"}, {"SET a bd"}, {"SET a bc PX 5"}, {"SET a bc PX 6"}, {"SET a bc", "MOVE a 1"}, {"MSET a bc b bc"},
		{"HSET a b c"}, {"HSET a c b"}, {"HSET b b c"}, {"HSET a b c", "PEXPIRE a 5"}, {"HSETEX a PX 5 FIELDS 1 b c"},
		{"HSET a f 1 g 2"}, {"HSET a f 2 g 1"}, {"HSET a f 1", "HSET b g 2"}, {"HSET b f 1", "HSET a g 2"},
		{"RPUSH a b c"}, {"RPUSH a c b"}, {"RPUSH a b"}, {"RPUSH a b b b"}, {"SADD a b"}, {"SADD a b c"}, {"ZADD a 1 b"}, {"ZADD a 2 b"},
	} {
		d := digest(lines...)
		if other, ok := seen[d]; ok {
			t.Errorf("%q and %q have the same digest", lines, other)
		}
		seen[d] = lines
	}
}
