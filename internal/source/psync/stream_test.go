package psync

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/internal/source"
)

// readAll returns the units in the bytes of a stream, and the error after them unless that is its end.
func readAll(sent string, master source.Master, limits command.Limits) (all []Unit, _ error) {
	s := newStream(bufio.NewReader(strings.NewReader(sent)), Position{}, master, limits, func(int64) {})
	for {
		units, err := s.next()
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		if err != nil {
			return all, err
		}
		all = append(all, units...)
	}
}

func TestUnitsAreWholeAndKnowTheirPlace(t *testing.T) {
	parts := []string{
		frames("SELECT 2"), frames("SET a 1"), frames("PING"),
		frames("MULTI", "SELECT 3", "INCR b", "select 4", "DEL c", "EXEC"), frames("DEL d"),
	}
	units, err := readAll("\n"+strings.Join(parts, "")+frames("MULTI", "DEL unfinished"), source.Master{}, command.DefaultLimits())
	if err != nil || len(units) != len(parts) || show(units) != "2: SET a 1 | 3: INCR b; select 4; DEL c | 4: DEL d" {
		t.Fatalf("got %+v and %v", units, err)
	}
	var offset int64
	for i, db := range []int{2, 2, 2, 4, 4} {
		offset += int64(len(parts[i]))
		if want := (Position{Offset: offset, DB: db}); units[i].End != want {
			t.Errorf("unit %d ends at %+v, want %+v", i, units[i].End, want)
		}
	}
	if u := units[3]; u.Args != 6 || u.Bytes != len("INCRbselect4DELc") {
		t.Errorf("the transaction has %d arguments of %d bytes", u.Args, u.Bytes)
	}
}

func TestCommandsAreRewrittenForTenure(t *testing.T) {
	for sent, want := range map[string]string{
		"SCRIPT LOAD body":                      "",
		"PFDEBUG TODENSE p":                     "",
		"PUBLISH __sentinel__:hello m":          "",
		"PUBLISH news m":                        "PUBLISH news m",
		"DELIFEQ k v":                           "DEL k",
		"RESTORE-ASKING k 0 payload":            "RESTORE k 0 payload",
		"XADD x MAXLEN = 2 LIMIT 9 1-1 LIMIT v": "XADD x MAXLEN = 2 1-1 LIMIT v",
		"XADD x IDMP * LIMIT limit 9 MINID = 1-0 DELREF 1-1 f *": "XADD x IDMP * LIMIT MINID = 1-0 DELREF 1-1 f *",
		"XADD x NOMKSTREAM IDMPAUTO p * f v":                     "",
		"XTRIM x MINID = 5-0 LIMIT 9":                            "XTRIM x MINID = 5-0",
		"SET k ex IFEQ px PXAT 5":                                "SET k ex IFEQ px PXAT 5",
		"RESTORE k 5 payload absttl":                             "RESTORE k 5 payload absttl",
	} {
		units, err := readAll(frames(sent), source.Master{}, command.DefaultLimits())
		if got := strings.TrimPrefix(show(units), "0: "); err != nil || got != want {
			t.Errorf("%s became %q (%v), want %q", sent, got, err, want)
		}
	}
}

func TestWhatTenureCannotTakeEndsTheStreamAfterTheUnitsBeforeIt(t *testing.T) {
	limits := command.Limits{String: 10, Command: 24, Args: 8}
	for _, c := range []struct {
		sent, phrase string
		needsCopy    bool
	}{
		{sent: frames("ARSET doc 0 v"), phrase: `ARSET "doc", a command that Tenure lacks`},
		{sent: frames("EVALSHA abc 0"), phrase: "lua-replicate-commands"},
		{sent: frames("SELECT 16", "PUBLISH c m", "DEL k"), phrase: `DEL "k" is in database 16`},
		{sent: frames("SET k 01234567890"), phrase: `SET "k": it has a string of 11 bytes, and the target's --max-string-size`},
		{sent: frames("RPUSH k 0123456789 0123456789"), phrase: "--max-command-size"},
		{sent: frames("RPUSH k 1 2 3 4 5 6 7"), phrase: `RPUSH "k": it has 9 arguments`},
		{sent: frames("MULTI", "SET a 0123456789", "SET b 0123456789"), phrase: `SET "b": its transaction has 28 bytes`},
		{sent: frames("MULTI", "SET a 1", "SET b 1", "SET c 1"), phrase: "its transaction has 9 arguments"},
		{sent: frames("RESTORE k 0 01234567890"), phrase: `RESTORE "k"`, needsCopy: true},
		{sent: frames("MULTI", "MULTI"), phrase: "MULTI"},
		{sent: frames("EXEC"), phrase: "EXEC"},
		{sent: frames("SELECT x"), phrase: "the number of a database"},
		{sent: "+OK\r\n", phrase: "in place of a command"},
		{sent: "*0\r\n", phrase: "in place of a command"},
		{sent: "*1\r\n$-1\r\n", phrase: "in place of a command"},
		{sent: "*1\r\n$2\r\nPING\r\n", phrase: "the end of a string"},
		{sent: "*99999999999\r\n$3\r\nDEL\r\n$1\r\nk\r\n", phrase: "--max-args"},
	} {
		units, err := readAll(frames("DEL first")+c.sent, source.Master{}, limits)
		expectError(t, err, c.phrase)
		if show(units) != "0: DEL first" || errors.Is(err, ErrNeedsCopy) != c.needsCopy {
			t.Errorf("%q gave %q and %v", c.sent, show(units), err)
		}
	}
}

func TestAMasterOfAClusterChangesOnlyItsOwnKeys(t *testing.T) {
	low, high := source.Master{Slots: new(slots.Set)}, source.Master{Slots: new(slots.Set)}
	low.Slots.Add(slots.Range{First: 0, Last: 8191}) // b is in slot 3300, and a in 15495
	high.Slots.Add(slots.Range{First: 8192, Last: 16383})
	sent := frames("FUNCTION DELETE lib", "PUBLISH c m")
	for master, want := range map[*source.Master]string{&low: "0: FUNCTION DELETE lib | 0: PUBLISH c m", &high: "0: PUBLISH c m"} {
		if units, err := readAll(sent, *master, command.DefaultLimits()); err != nil || show(units) != want {
			t.Errorf("got %q and %v, want %q", show(units), err, want)
		}
	}
	for _, line := range []string{"FLUSHALL", "FLUSHDB ASYNC", "RESTORE-ASKING b 0 payload", "TRIMSLOTS RANGES 1 0 5", "CLUSTER SYNCSLOTS FINISH", "MSET b 1 a 1"} {
		units, err := readAll(frames("SET {b}a 1", line), low, command.DefaultLimits())
		if show(units) != "0: SET {b}a 1" || !errors.Is(err, ErrNeedsCopy) {
			t.Errorf("%s gave %q and %v", line, show(units), err)
		}
	}
}

func BenchmarkStream(b *testing.B) {
	const commands = 10_000
	sent := strings.Repeat(frames("SET session:0123456789 0123456789abcdef0123456789abcdef PXAT 1800000000000"), commands)
	for b.Loop() {
		s := newStream(bufio.NewReaderSize(strings.NewReader(sent), bufferSize), Position{}, source.Master{}, command.DefaultLimits(), nil)
		for _, err := s.next(); err == nil; _, err = s.next() {
			continue
		}
	}
	b.ReportMetric(float64(b.N*commands)/b.Elapsed().Seconds(), "commands/s")
}
