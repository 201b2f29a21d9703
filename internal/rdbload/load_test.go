package rdbload_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/internal/rdbload"
)

// now is after the files in fsm/rdb/testdata were recorded, and before their deadlines.
const now = 4_000_000_000_000

var roomy = rdbload.Limits(command.DefaultLimits())

// A recorder is a Sink that keeps what it is given.
type recorder struct {
	libraries []rdbload.Library
	keys      []rdbload.Key
	commands  [][]rdbload.Command // by key
}

func (r *recorder) Library(l rdbload.Library) error {
	r.libraries = append(r.libraries, l)
	return nil
}

func (r *recorder) Begin(*rdbload.Key) error {
	r.commands = append(r.commands, nil)
	return nil
}

func (r *recorder) Command(c rdbload.Command) error {
	r.commands[len(r.keys)] = append(r.commands[len(r.keys)], slices.Clone(c))
	return nil
}

func (r *recorder) End(k *rdbload.Key) error {
	r.keys = append(r.keys, *k)
	return nil
}

func load(t *testing.T, file string, o rdbload.Options) (*recorder, rdbload.Info) {
	t.Helper()
	r := new(recorder)
	info, err := rdbload.Load(strings.NewReader(file), o, r)
	if err != nil {
		t.Fatal(err)
	}
	return r, info
}

// run gives a new machine the commands, which must succeed and be within the limits.
func (r *recorder) run(t *testing.T, limits rdbload.Limits) *fsmtest.Driver {
	t.Helper()
	d := fsmtest.New(now)
	d.Limits = command.Limits(limits)
	for i, k := range r.keys {
		d.DB = k.DB
		for _, c := range r.commands[i] {
			if c.Size() > limits.Command || len(c) > limits.Args || c[c.KeyIndex()] != k.Name {
				t.Fatalf("%.40q is over the limits, or is not for %q", c, k.Name)
			}
			must(t, d, c...)
		}
	}
	d.Limits = command.DefaultLimits()
	return d
}

func must(t *testing.T, d *fsmtest.Driver, args ...string) string {
	t.Helper()
	answer := d.Do(args...)
	if answer.IsError() {
		t.Fatalf("%.40q: %s", args, answer.Text)
	}
	return answer.Joined()
}

// fileOf returns a file without a checksum that has the values of some payloads, under the names "0", "1" and so on.
func fileOf(payloads ...string) string {
	const footerSize = 10
	parts := []string{"REDIS0014"}
	for i, payload := range payloads {
		parts = append(parts, payload[:1], "\xc0", string([]byte{byte(i)}), payload[1:len(payload)-footerSize])
	}
	return strings.Join(parts, "") + "\xff\x00\x00\x00\x00\x00\x00\x00\x00"
}

// dumpOf returns the payload of the key k, after commands that are separated by semicolons.
func dumpOf(t *testing.T, commands string) string {
	t.Helper()
	d := fsmtest.New(now)
	for line := range strings.SplitSeq(commands, ";") {
		must(t, d, strings.Fields(line)...)
	}
	return must(t, d, "DUMP", "k")
}

// ignorer is a Visitor that keeps nothing.
type ignorer struct{}

func (ignorer) Text(string) error                     { return nil }
func (ignorer) Element(rdb.Element) error             { return nil }
func (ignorer) Entry(rdb.Entry) error                 { return nil }
func (ignorer) StreamHeader(rdb.StreamHeader) error   { return nil }
func (ignorer) Group(rdb.Group) error                 { return nil }
func (ignorer) Pending(rdb.Pending) error             { return nil }
func (ignorer) Consumer(rdb.Consumer) error           { return nil }
func (ignorer) Owned(rdb.ID) error                    { return nil }
func (ignorer) Nacked(rdb.ID) error                   { return nil }
func (ignorer) ReceiptLimits(rdb.ReceiptLimits) error { return nil }
func (ignorer) Receipt(rdb.Receipt) error             { return nil }
func (ignorer) ReceiptCounts(rdb.ReceiptCounts) error { return nil }

func TestLoadingARealFileEqualsRestoringItsValues(t *testing.T) {
	names, _ := filepath.Glob("../../fsm/rdb/testdata/*.rdb")
	if len(names) == 0 {
		t.Fatal("there are no files")
	}
	for _, name := range names {
		content, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		r, info := load(t, string(content), rdbload.Options{Limits: roomy, WholeInput: true})
		server := strings.ToLower(strings.Replace(info.Server, " ", "-", 1))
		if !strings.HasPrefix(server, strings.TrimSuffix(filepath.Base(name), ".rdb")) || info.Saved.IsZero() || info.UsedMemory == 0 {
			t.Errorf("%s: %+v", name, info)
		}
		if info.Version >= rdb.Redis70 && r.libraries[0].Name != "sample" {
			t.Errorf("%s has the libraries %v", name, r.libraries)
		}
		got, want := r.run(t, roomy), fsmtest.New(now)
		f := rdb.OpenFile(strings.NewReader(string(content)), rdb.Limits{String: 1 << 20, Block: 1 << 20, Width: 1000})
		for k, ok := f.Next(); ok; k, ok = f.Next() {
			if k.Kind != rdb.KeyRecord {
				continue
			}
			got.DB, want.DB = k.DB, k.DB
			if payload, declined := f.ValueAndPayload(ignorer{}, 1<<20); declined == nil {
				must(t, want, "RESTORE", k.Name, fmt.Sprint(k.Deadline), payload, "ABSTTL")
			}
			for _, ask := range []string{"DUMP", "PEXPIRETIME"} {
				if a, b := fmt.Sprint(got.Do(ask, k.Name)), fmt.Sprint(want.Do(ask, k.Name)); a != b {
					t.Errorf("%s: %s %s: got %.200q, want %.200q", name, ask, k.Name, a, b)
				}
			}
		}
	}
}

// randomStream returns a machine whose stream k has been through every kind of change.
func randomStream(seed uint64) *fsmtest.Driver {
	random, d := rand.New(rand.NewPCG(seed, 0)), fsmtest.New(now-1000)
	ids := []string{d.Do("XADD", "k", "*", "f", strings.Repeat("v", 60)).Text}
	d.Do("XCFGSET", "k", "IDMP-MAXSIZE", fmt.Sprint(100-seed%2*97))
	for range random.IntN(900) {
		d.Advance(time.Duration(random.IntN(2)) * time.Millisecond)
		changes := strings.Split("XADD k * f N;XADD k * a N b N;XADD k IDMP C N * f v;XGROUP CREATE k G 0;XGROUP CREATECONSUMER k G C;XDEL k I;XACK k G I;"+
			"XREADGROUP GROUP G C COUNT 5 STREAMS k >;XCLAIM k G C 0 I;XNACK k G FAIL IDS 1 I;XTRIM k MAXLEN 150", ";")
		answer := d.Do(strings.Fields(fsmtest.Fill(changes[random.IntN(len(changes))], map[string]string{
			"G": fmt.Sprint("g", random.IntN(2)), "C": fmt.Sprint("c", random.IntN(3)), "I": ids[random.IntN(len(ids))], "N": fmt.Sprint(random.Int32()),
		}))...)
		if answer.IsBulk() {
			ids = append(ids, answer.Text)
		}
	}
	d.Now = now
	return d
}

// onlyByRestore matches what XINFO STREAM says of the times and counters that no other command sets.
var onlyByRestore = regexp.MustCompile(`(seen-time|active-time|iids-added|iids-duplicates) \[\]\} \{\w+ -?\d+`)

func TestAStreamThatIsTooLargeForRestoreIsBuiltByCommands(t *testing.T) {
	limits := rdbload.Limits{String: 60, Command: 200, Args: 20}
	// Blocks are not bound by the limit of a string, and the order of nacked entries and receipts shows only in a payload.
	describe := func(d *fsmtest.Driver, key string) string {
		var order orderOfParts
		_ = rdb.ReadPayload(must(t, d, "DUMP", key), rdb.Limits{String: 100, Block: 1 << 20, Width: 10}, func(rdb.Kind) rdb.Visitor { return &order })
		return onlyByRestore.ReplaceAllString(fmt.Sprint(d.Do("XINFO", "STREAM", key, "FULL", "COUNT", "0")), "") + order.String()
	}
	for seed := range uint64(8) {
		want := randomStream(seed)
		r, _ := load(t, fileOf(must(t, want, "DUMP", "k")), rdbload.Options{Limits: limits})
		if got, want := describe(r.run(t, limits), "0"), describe(want, "k"); got != want || r.commands[0][0][0] == "RESTORE" {
			t.Errorf("seed %d: got\n%.3000s\nwant\n%.3000s", seed, got, want)
		}
	}
}

type orderOfParts struct {
	ignorer
	strings.Builder
}

func (o *orderOfParts) Nacked(id rdb.ID) error {
	_, err := fmt.Fprint(o, id)
	return err
}

func (o *orderOfParts) Receipt(r rdb.Receipt) error {
	_, err := fmt.Fprint(o, r)
	return err
}

func TestCommandsAndOutcomes(t *testing.T) {
	const timed = "HSET k a 1 b 2 c 3 d 4; HPEXPIREAT k 4000000000005 FIELDS 2 b c; HPEXPIREAT k 4000000000009 FIELDS 1 d"
	const until5, end = "\xfc\x05\x40\x94\x52\xa3\x03\x00\x00", "\xff\x00\x00\x00\x00\x00\x00\x00\x00"
	tight := rdbload.Limits{String: 20, Command: 30, Args: 4}
	for _, c := range []struct {
		file      string
		limits    rdbload.Limits
		expiredAt int64
		want      string
	}{
		{fileOf(dumpOf(t, "SET k v")), roomy, now, "[[SET 0 v]] 1 elements, 1 bytes"},
		{"REDIS0009" + until5 + "\x00\x01k\x01v" + end, roomy, now + 4, "[[SET k v PXAT 4000000000005]] 1 elements, 1 bytes"},
		{"REDIS0009" + until5 + "\x00\x01k\x01v" + end, roomy, now + 5, "[] 1 elements, 1 bytes, expired"},
		{"REDIS0009" + until5 + "\x02\x01k\x01\x01m" + end, roomy, 0, "[[SADD k m] [PEXPIREAT k 4000000000005]] 1 elements, 1 bytes"},
		{"REDIS0009" + until5 + "\x02\x01k\x00" + end, roomy, 0, "[] 0 elements, 0 bytes, expired"},
		{"REDIS0009\xfe\x10\x00\x01k\x01v" + end, roomy, 0, "[] 1 elements, 1 bytes, Tenure has only databases 0 to 15"},
		{
			fileOf(dumpOf(t, timed)), roomy, 0,
			"[[HSET 0 a 1] [HSETEX 0 PXAT 4000000000005 FIELDS 2 b 2 c 3] [HSETEX 0 PXAT 4000000000009 FIELDS 1 d 4]] 4 elements, 8 bytes",
		},
		{fileOf(dumpOf(t, timed)), roomy, now + 5, "[[HSET 0 a 1] [HSETEX 0 PXAT 4000000000009 FIELDS 1 d 4]] 2 elements, 4 bytes"},
		{fileOf(dumpOf(t, timed+"; HDEL k a")), roomy, now + 9, "[] 0 elements, 0 bytes, expired"},
		{
			"VALKEY080\x16\x01k\x01\x01f\x01v\x00\x00\x00\x00\x00\x40\x00\x00" + end, roomy, 0,
			"[] 1 elements, 2 bytes, the deadline of a field is after the year 4199",
		},
		{fileOf(dumpOf(t, "RPUSH k a b c 01234567890123456789 0123456789")), tight, 0, "[[RPUSH 0 a b] [RPUSH 0 c 01234567890123456789] [RPUSH 0 0123456789]] 5 elements, 33 bytes"},
		{
			fileOf(dumpOf(t, "RPUSH k a b c 0123456789-0123456789 d")), tight, 0,
			"[[RPUSH 0 a b] [DEL 0]] 3 elements, 3 bytes, a string of 21 bytes is over the limit of 20",
		},
		{
			fileOf(dumpOf(t, "HSET k 01234567890123456789 0123456789")), tight, 0,
			"[] 1 elements, 30 bytes, writing it takes 35 bytes at once, which is over the limit of 30",
		},
		{
			"REDIS0009\x00\x15" + strings.Repeat("k", 21) + "\x01v" + end, tight, 0,
			"[] 0 elements, 0 bytes, its name, at byte 10, was not read: a string of 21 bytes is over the limit of 20",
		},
	} {
		r, _ := load(t, c.file, rdbload.Options{Limits: c.limits, ExpiredAt: c.expiredAt})
		k := r.keys[0]
		got := fmt.Sprintf("%v %d elements, %d bytes", r.commands[0], k.Elements, k.Bytes)
		if k.Expired {
			got += ", expired"
		}
		if k.Refusal != nil {
			got += ", " + k.Refusal.Error()
		}
		if got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
		measured, _ := load(t, c.file, rdbload.Options{Limits: c.limits, ExpiredAt: c.expiredAt, MeasureOnly: true})
		if fmt.Sprint(measured.keys) != fmt.Sprint(r.keys) || measured.commands[0] != nil {
			t.Errorf("measuring gives %v and %v, want only %v", measured.keys, measured.commands, r.keys)
		}
	}
}

func TestInfo(t *testing.T) {
	file := "REDIS0004\xfa\x07repl-id\x03abc\xfa\x0brepl-offset\xc1\x00\x01\xfa\x0erepl-stream-db\xc0\x03\xfa\x08aof-base\xc0\x01" +
		"\xf7\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03\x00\xff"
	_, info := load(t, file, rdbload.Options{Limits: roomy})
	warnings := strings.Join(info.Warnings(), "\n")
	if info.ReplicationID != "abc" || info.ReplicationOffset != 256 || info.StreamDB != 3 || info.Size != int64(len(file)) ||
		!strings.Contains(warnings, "base of an AOF") || !strings.Contains(warnings, "module ReJSON-RL") {
		t.Errorf("got %+v, with the warnings %s", info, warnings)
	}
}

func TestALibraryOverTheLimitIsNamedByItsPlace(t *testing.T) {
	r, _ := load(t, "REDIS0004\xf5\x0c#!lua name=a\xff", rdbload.Options{Limits: rdbload.Limits{String: 11, Command: 100, Args: 4}})
	if l := r.libraries[0]; l.Name != "that ends at byte 23" || !errors.Is(l.Refusal, rdb.ErrLimit) {
		t.Errorf("got %+v", l)
	}
}

// A callback is a Sink that passes on only commands.
type callback func(rdbload.Command) error

func (callback) Library(rdbload.Library) error     { return nil }
func (callback) Begin(*rdbload.Key) error          { return nil }
func (f callback) Command(c rdbload.Command) error { return f(c) }
func (callback) End(k *rdbload.Key) error          { return k.Refusal }

func TestAnErrorOfTheSinkEndsTheLoad(t *testing.T) {
	for _, commands := range []string{"SET k v", "RPUSH k a b c d e f g h i j k l m n o p", "XADD k 1 f v; XADD k 2 f v"} {
		full, calls := errors.New("full"), 0
		o := rdbload.Options{Limits: rdbload.Limits{String: 100, Command: 100, Args: 8}}
		_, err := rdbload.Load(strings.NewReader(fileOf(dumpOf(t, commands), dumpOf(t, commands))), o, callback(func(rdbload.Command) error {
			calls++
			return full
		}))
		if err != full || calls != 1 { //nolint:errorlint // it must not be wrapped
			t.Errorf("%s: got %v after %d calls", commands, err, calls)
		}
	}
}
