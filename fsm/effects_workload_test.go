package fsm_test

import (
	"bufio"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/effects"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/internal/resptest"
)

var effectsSeed = flag.Uint64("effects.seed", 1, "of the workloads that replicas follow")

// mixes are sets of templates. Among all of them a stream seldom grows old, and a feed is seldom flushed.
var mixes = map[string][]string{
	"everything": slices.DeleteFunc(slices.Clone(templates), func(template string) bool { return strings.HasPrefix(template, "IMPORT") }),
	"streams": slices.Concat(streamTemplates, []string{
		"XADD stream * field value", "XADD stream * field value", "XREADGROUP GROUP group user COUNT 2 NOACK STREAMS stream >",
		"XREADGROUP GROUP group user COUNT 1 STREAMS stream >", "XTRIM stream MAXLEN 1 ACKED", "XTRIM stream MINID entry ACKED",
		"EXEC COPY x y REPLACE | RENAME y x | MOVE y db", "RESTORE b unixms payload REPLACE ABSTTL", "PEXPIRE b ms",
	}),
	"feeds": slices.Concat(policyTemplates, memberTemplates, []string{
		"SET any value expiry", "SET feed value", "HSETEX hash expiry pairs", "HDEL hash field", "RENAME any any", "COPY any any DB db REPLACE", "MOVE any db",
		"FLUSHDB", "SWAPDB db db", "SWAPDB db db", "ONCE feed ms INCR a", "LEASE ACQUIRE lease owner ms", "PFADD c member", "PFMERGE a c",
	}),
}

// A master runs a workload, and records its effects for one reader.
type master struct {
	*fsm.Machine
	w       *workload
	mix     []string
	options effects.Options
	calls   int
	latest  int64 // state time, which a rewind lowers
}

func newMaster(seed uint64, mix string, reader rdb.Release, now int64) *master {
	m := &master{Machine: fsm.New(), w: newWorkload(seed), mix: mixes[mix], options: effects.Options{Readers: []rdb.Release{reader}, MaxBytes: 1 << 20}}
	m.w.now = now
	m.SetMembers(1, []string{"n1", "n2", "n3"})
	return m
}

// call gives libraries code that is Lua too. It avoids two things that any replica of Redis can get wrong:
// a group that has read more entries than XSETID says were added, and a message whose receipt has expired
// only by the master's clock.
func (m *master) call() command.Call {
	library := func() string {
		name := m.w.functionName()
		return fmt.Sprintf("#!lua name=%s\nredis.register_function('%s', function() return %d end)", name, name, m.w.IntN(9))
	}
	template := m.w.pick(m.mix...)
	m.calls++
	args := m.w.expand(strings.NewReplacer(
		" librar", " LUA:librar", "ENTRIESADDED 1000", fmt.Sprint("ENTRIESADDED ", 1000*m.calls), "IDMP-DURATION 1 ", "IDMP-DURATION 999 ",
	).Replace(template))
	for i, arg := range args {
		switch arg {
		case "LUA:library":
			args[i] = library()
		case "LUA:libraries":
			args[i] = rdb.EncodeFunctions([]string{library(), library()})
		}
	}
	if strings.HasPrefix(template, "FLUSH") && !m.w.oneIn(5) {
		return m.call()
	}
	return parse(args)
}

func (m *master) entry() record {
	m.w.index = max(m.Progress().Index+1, 21) // the workload's first entries are of old versions
	e := m.w.entry()
	for _, b := range e.Batches {
		for _, p := range b.Pipelines {
			for i := range p.Calls {
				p.Calls[i] = m.call()
			}
		}
	}
	return record{entry: rehearsed(m.Machine, e).Encode()}
}

// step applies an entry, and returns its effects. It passes over the entries that the reader cannot take.
func (m *master) step(t *testing.T) []byte {
	t.Helper()
	for {
		r, before := m.entry(), m.RecordEffects(m.options)
		streams := r.outcome(m.Machine, nobody).Notices.Effects
		if len(streams) == 0 {
			continue // the entry was skipped
		}
		if streams[0].Err == nil {
			m.latest = max(m.latest, m.Progress().Time)
			m.w.noteToken(m.Machine)
			return streams[0].Bytes
		}
		if _, ok := errors.AsType[*effects.UnsupportedError](streams[0].Err); !ok || m.options.Readers[0].Version() == rdb.Redis88 {
			t.Fatal(streams[0].Err)
		}
		m.Machine = before
	}
}

func commandsIn(t *testing.T, stream []byte) (commands [][]string) {
	t.Helper()
	for in := bufio.NewReaderSize(bytes.NewReader(stream), 64); ; {
		value, _, err := resptest.Read(in)
		if errors.Is(err, io.EOF) {
			return commands
		} else if err != nil {
			t.Fatal(err)
		}
		args := make([]string, len(value.Items))
		for i, item := range value.Items {
			args[i] = item.Text
		}
		commands = append(commands, args)
	}
}

// A chainLink applies effects as if nothing were overdue, and records its own.
type chainLink struct {
	*fsmtest.Driver
	serial  int
	effects []byte
}

func newChainLink(t *testing.T) *chainLink {
	t.Helper()
	f := &chainLink{Driver: fsmtest.New(start)}
	f.Runner, f.Applied = plainRunner{}, func(out fsm.Outcome) { f.effects = out.Notices.Effects[0].Bytes }
	f.Machine.RecordEffects(effects.Options{Readers: []rdb.Release{{}}, MaxBytes: 1 << 20})
	if begun := f.Do("IMPORT", "BEGIN", "run", "master"); begun.IsError() {
		t.Fatal(begun.Text)
	}
	return f
}

func (f *chainLink) apply(t *testing.T, now int64, stream []byte) {
	t.Helper()
	f.Now, f.serial = now, f.serial+1
	calls := []command.Call{parse([]string{"IMPORT", "APPLY", "run", strconv.Itoa(f.serial)})}
	for _, args := range commandsIn(t, stream) {
		if args[0] != "MULTI" && args[0] != "EXEC" {
			calls = append(calls, parse(args))
		}
	}
	if answer := f.Run(command.Transaction(calls)); answer.IsError() {
		t.Fatalf("%s, in %.60q", answer.Text, commandsIn(t, stream))
	}
}

// TestEffectsKeepAChainOfReplicasEqual fails for any command that changes a key without an effect, since the
// workload has every write.
func TestEffectsKeepAChainOfReplicasEqual(t *testing.T) {
	for mix, entries := range map[string]int{"everything": 1500, "streams": 500, "feeds": 500} {
		t.Run(mix, func(t *testing.T) {
			m, first, second := newMaster(*effectsSeed, mix, rdb.Release{}, 1_800_000_000_990), newChainLink(t), newChainLink(t)
			for i := 1; i <= entries; i++ {
				if stream := m.step(t); len(stream) > 0 {
					first.apply(t, m.latest, stream)
					second.apply(t, m.latest, first.effects)
				}
				if i%10 == 0 {
					comparison{deliveryTimes: true, receiptsAt: m.latest}.check(t, copyFor(t, m.Machine, rdb.Release{}), copyFor(t, second.Machine, rdb.Release{}))
				}
			}
		})
	}
}

func TestRecordingChangesNoReplyNoWorkAndNoState(t *testing.T) {
	plain, recorded := fsm.New(), fsm.New()
	options := effects.Options{Readers: []rdb.Release{{}, rdb.Redis.Release(6, 2)}, MaxBytes: 4096}
	recorded.RecordEffects(options)
	for i, r := range newLog(2, 500) {
		if e, err := fsm.DecodeEntry(r.entry); err == nil {
			expect(t, fmt.Sprint("the work of entry ", i), recorded.MeterWith(e, options), plain.MeterWith(e, effects.Options{}))
		}
		expect(t, fmt.Sprint("the replies of entry ", i), describe(r.apply(recorded, everyone)), describe(r.apply(plain, everyone)))
	}
	expect(t, "equal states", bytes.Equal(snapshot(plain), snapshot(recorded)), true)
}
