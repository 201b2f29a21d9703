package fsm_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/export"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

// valueParts is an [rdb.Visitor] that keeps the parts of a value as text.
type valueParts []string

func notePart[T any](p *valueParts, what string, part T) error {
	*p = append(*p, fmt.Sprint(what, part))
	return nil
}

func (p *valueParts) Text(v string) error                     { return notePart(p, "", v) }
func (p *valueParts) Element(v rdb.Element) error             { return notePart(p, "", v) }
func (p *valueParts) Entry(v rdb.Entry) error                 { return notePart(p, "entry", v) }
func (p *valueParts) StreamHeader(v rdb.StreamHeader) error   { return notePart(p, "header", v) }
func (p *valueParts) Group(v rdb.Group) error                 { return notePart(p, "group", v) }
func (p *valueParts) Pending(v rdb.Pending) error             { return notePart(p, "pending", v) }
func (p *valueParts) Consumer(v rdb.Consumer) error           { return notePart(p, "consumer", v) }
func (p *valueParts) Owned(v rdb.ID) error                    { return notePart(p, "owned", v) }
func (p *valueParts) Nacked(v rdb.ID) error                   { return notePart(p, "nacked", v) }
func (p *valueParts) ReceiptLimits(v rdb.ReceiptLimits) error { return notePart(p, "limits", v) }
func (p *valueParts) Receipt(v rdb.Receipt) error             { return notePart(p, "receipt", v) }
func (p *valueParts) ReceiptCounts(v rdb.ReceiptCounts) error { return notePart(p, "counts", v) }

var noRDBLimits = rdb.Limits{String: math.MaxInt32, Block: math.MaxInt32, Width: math.MaxInt32}

// An exportedKey is a key as the reader of files gives it.
type exportedKey struct {
	deadline int64
	parts    valueParts
	payload  string
}

// readExport writes a file and reads it again. It returns the keys by "db name", and the other records.
func readExport(t rapid.TB, m *fsm.Machine, options export.Options) (keys map[string]exportedKey, others []string, report export.Report) {
	t.Helper()
	var written bytes.Buffer
	var sum rdb.FileSum
	report, err := m.WriteRDB(io.MultiWriter(&written, &sum), options)
	if err != nil || !sum.IsWhole() {
		t.Fatalf("the file is whole: %t; %v", sum.IsWhole(), err)
	}
	keys, others = readRDB(t, &written, options.Reader)
	if len(keys) != report.Keys {
		t.Fatalf("the file has %d of %d keys", len(keys), report.Keys)
	}
	return keys, others, report
}

func readRDB(t rapid.TB, written *bytes.Buffer, reader rdb.Release) (keys map[string]exportedKey, others []string) {
	t.Helper()
	keys = map[string]exportedKey{}
	file := rdb.OpenFile(written, noRDBLimits)
	for r, ok := file.Next(); ok; r, ok = file.Next() {
		if r.Kind != rdb.KeyRecord {
			others = append(others, r.Name+"="+r.Text)
			continue
		}
		key := exportedKey{deadline: r.Deadline}
		var err error
		key.payload, err = file.ValueAndPayload(&key.parts, math.MaxInt32)
		if err != nil || !file.Version().Reads(reader.Version()) {
			t.Fatalf("%q, in version %d: %v", r.Name, file.Version(), err)
		}
		keys[fmt.Sprint(r.DB, " ", r.Name)] = key
	}
	if file.Err() != nil || written.Len() > 0 {
		t.Fatalf("%d bytes are left after %d keys: %v", written.Len(), len(keys), file.Err())
	}
	return keys, others
}

func lossesOf(report export.Report) (lines []string) {
	for _, loss := range report.Losses {
		lines = append(lines, loss.String())
	}
	slices.Sort(lines)
	return lines
}

// quietRead runs a read that renews no key.
func quietRead(m *fsm.Machine, db int, args ...string) reply.Value {
	p := fsm.Pipeline{DB: db, Touch: command.TouchNone, Calls: []command.Call{parse(args)}}
	return fsmtest.Read(m, p, fsm.Moment{}, fsmtest.New(start).Limits)[0]
}

func TestAnExportHoldsWhatDumpGives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := replay(newLog(rapid.Uint64().Draw(t, "log"), 60))
		keys, _, report := readExport(t, m, export.Options{})
		leftOut := 0
		for db := range 16 {
			for _, name := range quietRead(m, db, "KEYS", "*").Items {
				key, found := keys[fmt.Sprint(db, " ", name.Text)]
				dump := quietRead(m, db, "DUMP", name.Text)
				if dump.IsError() {
					leftOut++
					continue
				}
				var want valueParts
				err := rdb.ReadPayload(dump.Text, noRDBLimits, func(rdb.Kind) rdb.Visitor { return &want })
				deadline := max(0, quietRead(m, db, "PEXPIRETIME", name.Text).Int)
				if err != nil || !found || !slices.Equal(key.parts, want) || key.deadline != deadline {
					t.Fatalf("%q is %q until %d, want %q until %d (%v)", name.Text, key.parts, key.deadline, want, deadline, err)
				}
			}
		}
		for _, loss := range report.Losses {
			if loss.IsData && loss.Unit == "keys" {
				leftOut -= loss.Count
			}
		}
		if leftOut != 0 {
			t.Fatalf("%d more keys cannot be dumped than are named in %q", leftOut, lossesOf(report))
		}

		// RESTORE checks what the reader cannot, such as that each pending entry has one owner.
		reader, d := rapid.SampledFrom(rdb.Releases()).Draw(t, "reader"), fsmtest.New(m.Progress().Time)
		older, _, _ := readExport(t, m, export.Options{Reader: reader})
		for name := range keys {
			if got := d.Do("RESTORE", name, "0", older[name].payload); got.IsError() {
				t.Fatalf("%q for %v: %s", name, reader, got.Text)
			}
		}
	})
}

// unusualData has each thing that some reader cannot hold.
func unusualData(t *testing.T) *fsmtest.Driver {
	t.Helper()
	d := withLibraries(t, "", "lib")
	for _, args := range resptest.Split(
		"SADD codes a b", "SPEXPIRE codes 1000 MEMBERS 1 a", "SPEXPIRE codes 5000 MEMBERS 1 b",
		"ZADD mixed 1 a 2 b", "ZPEXPIRE mixed 1000 MEMBERS 1 a",
		"HSET fields a 1 b 2", "HPEXPIRE fields 1000 FIELDS 1 a", "HPEXPIRE fields 7000 FIELDS 1 b", "PEXPIRE fields 9000",
		"LEASE ACQUIRE lock me 60000", "ONCE request 60000 SET brief v PX 1000",
		"EXPIRY POLICY SET session: IDLE 60000", "SET session:1 v",
		"XADD sent IDMP producer message * f v",
		"XADD jobs 1-1 f v", "XADD jobs 2-1 f v", "XGROUP CREATE jobs g 0", "XREADGROUP GROUP g ada STREAMS jobs >", "XNACK jobs g FAIL IDS 1 2-1",
	) {
		if got := d.Do(args...); got.IsError() {
			t.Fatalf("%q: %s", args, got.Text)
		}
	}
	return d
}

func TestAnExportNamesWhatEachReaderCannotHold(t *testing.T) {
	d := unusualData(t)
	const members, once, lease, policy, timers = "deadlines on members", "ONCE records", "leases", "expiry policies", "timers of IDLE and LIFETIME"
	const released, producers, fields = "pending entries without a consumer", "IDs of idempotent producers", "deadlines on fields"
	for name, more := range map[string][]string{
		"8.8": nil, "8.6": {released}, "7.4": {released, producers}, "valkey-9": {released, producers},
		"7.2": {released, producers, fields}, "valkey-8": {released, producers, fields},
		"6.2": {released, producers, fields, "functions"},
	} {
		reader, _ := rdb.ParseRelease(name)
		_, _, report := readExport(t, d.Machine, export.Options{Reader: reader})
		var always, older []string
		for _, loss := range report.Losses {
			if loss.Needs == "" {
				always = append(always, loss.What)
			} else if loss.IsData {
				older = append(older, loss.What)
			}
		}
		sameItems := func(a, b []string) bool {
			return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
		}
		if !sameItems(always, []string{members, once, lease, policy, timers}) || !sameItems(older, more) {
			t.Errorf("for %v the losses are %q", reader, lossesOf(report))
		}

		strict := export.Options{Reader: reader, Strict: true}
		var sum rdb.FileSum
		_, err := d.Machine.WriteRDB(&sum, strict)
		refusal, refused := errors.AsType[*export.ReaderError](err)
		if refused != (more != nil) || refused == sum.IsWhole() || refused && !slices.Contains(more, refusal.Kind.What) {
			t.Errorf("a strict write for %v gives %v", reader, err)
		}
		if checked := d.Machine.CheckRDB(strict); fmt.Sprint(checked) != fmt.Sprint(err) {
			t.Errorf("the check for %v gives %v, and the write %v", reader, checked, err)
		}
	}
}

func TestAKeyGetsTheLatestDeadlineOfItsElementsExceptOnAReplica(t *testing.T) {
	d := unusualData(t)
	d.Advance(2 * time.Second)
	d.Do("SET", "tick", "1") // which deletes nothing
	for _, c := range []struct {
		options export.Options
		want    string
	}{
		{export.Options{}, "codes: 1 for 5000, mixed: 1, fields: 1 for 9000, brief: 0"},
		{export.Options{Reader: rdb.Redis.Release(7, 2)}, "codes: 1 for 5000, mixed: 1, fields: 1 for 7000, brief: 0"},
		{export.Options{ForReplica: true}, "codes: 2, mixed: 2, fields: 2 for 9000, brief: 1 for 1000"},
	} {
		keys, _, _ := readExport(t, d.Machine, c.options)
		var got []string
		for _, name := range []string{"codes", "mixed", "fields", "brief"} {
			key := keys["0 "+name]
			line := fmt.Sprint(name, ": ", len(key.parts))
			if key.deadline != 0 {
				line += fmt.Sprint(" for ", key.deadline-start)
			}
			got = append(got, line)
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("with %+v got %q, want %q", c.options, got, c.want)
		}
	}
}

func TestReleasedEntriesGetOneConsumerForAnOlderReader(t *testing.T) {
	d := unusualData(t)
	for _, want := range []string{"[[ada 1] [tenure-released 1]]", "[[tenure-released 2]]"} {
		keys, _, _ := readExport(t, d.Machine, export.Options{Reader: rdb.Redis.Release(8, 6)})
		d.Do("RESTORE", "jobs", "0", keys["0 jobs"].payload, "REPLACE")
		if got := resptest.Format(d.Do("XPENDING", "jobs", "g").Items[3]); strings.ReplaceAll(got, `"`, "") != want {
			t.Errorf("the owners are %s, want %s", got, want)
		}
		d.Do("XNACK", "jobs", "g", "FAIL", "IDS", "1", "1-1")
	}
}

func TestAnExportNamesHeldExpiriesAndOnlyAFewKeys(t *testing.T) {
	d := withHeld(t, "")
	for i := range 25 {
		d.Do("LEASE", "ACQUIRE", strconv.Itoa(i)+strings.Repeat("\n", 1000), "me", "60000")
	}
	report, err := d.Machine.WriteRDB(io.Discard, export.Options{})
	got := lossesOf(report)
	if err != nil || len(got) != 3 || got[0] != `expiries that wait for room in a feed (feeds: 1): "out" in db 0` ||
		!strings.HasPrefix(got[2], "leases (keys: 25): ") || !strings.HasSuffix(got[2], `\n"... in db 0, and 15 more`) || len(got[2]) > 2500 {
		t.Errorf("the losses are %q: %v", got, err)
	}
}

func TestAnExportOmitsWhatItIsToldToAndChangesNothing(t *testing.T) {
	d := unusualData(t)
	d.Advance(30 * time.Second)
	before, idle := snapshot(d.Machine), do(d, "OBJECT IDLETIME jobs")
	keys, others, _ := readExport(t, d.Machine, export.Options{OmitKeys: true, Aux: map[string]string{"repl-stream-db": "0"}})
	if len(keys) != 0 || len(others) != 3 || others[1] != "repl-stream-db=0" || !strings.HasPrefix(others[2], "=#!lua name=lib") {
		t.Errorf("without keys: %q and %q", slices.Collect(maps.Keys(keys)), others)
	}
	keys, others, _ = readExport(t, d.Machine, export.Options{OmitFunctions: true})
	if len(keys) == 0 || len(others) != 1 {
		t.Errorf("without functions: %d keys and %q", len(keys), others)
	}
	if !bytes.Equal(snapshot(d.Machine), before) || do(d, "OBJECT IDLETIME jobs") != idle {
		t.Error("the export has changed the state, or used a key")
	}
}

// A heapWatcher is an io.Writer that measures the live heap at every twentieth write.
type heapWatcher struct {
	writes int
	most   uint64
}

func (w *heapWatcher) Write(b []byte) (int, error) {
	if w.writes%20 == 0 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		w.most = max(w.most, stats.HeapAlloc)
	}
	w.writes++
	return len(b), nil
}

func TestAnExportHoldsNoCopyOfALargeKey(t *testing.T) {
	d, element := fsmtest.New(start), "%d"+strings.Repeat("v", 200)
	d.Do(resptest.Numbered([]string{"HSET", "hash"}, 0, 10_000, "%d", element)...)
	d.Do(resptest.Numbered([]string{"SADD", "set"}, 0, 10_000, element)...)
	d.Do("SETRANGE", "string", "2000000", "v")
	var before, during heapWatcher
	_, _ = before.Write(nil)
	if _, err := d.Machine.WriteRDB(&during, export.Options{}); err != nil || during.writes < 150 || during.most > before.most+512<<10 {
		t.Errorf("in %d writes the heap grew from %d to %d bytes: %v", during.writes, before.most, during.most, err)
	}
}
