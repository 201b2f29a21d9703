package fsm_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
)

// bitCostExamples adds to costExamples. P is a key that holds a HyperLogLog.
const bitCostExamples = `
GETBIT S 9; SETBIT S 9 1; SETBIT D 200000000 1; BITCOUNT S; BITCOUNT S 1 2000000 BIT; BITCOUNT S 5 -5; BITPOS S 1; BITPOS S 1 -400000 -2
BITOP ONE D ( S ) D; BITOP NOT S S; BITOP DIFF S P ( S ); BITFIELD S ( INCRBY i64 16380 -1 ); BITFIELD D SET u8 200000000 1; BITFIELD_RO S ( GET i64 16380 )
PFADD P ( V ); PFADD D ( V ); PFCOUNT P; PFCOUNT ( P ) D; PFMERGE D ( P ); PFMERGE P P; PFDEBUG GETREG P; PFDEBUG DECODE P; PFDEBUG TODENSE P
LCS P P; LCS P P IDX WITHMATCHLEN; LCS S P IDX; LCS D S
`

// withLongBitmaps has three strings of 32 MiB: one that was stored whole, one that was then patched, and one
// that a single SETBIT has made.
func withLongBitmaps(t *testing.T) *fsmtest.Driver {
	t.Helper()
	d := fsmtest.New(start)
	d.Do("SET", "whole", strings.Repeat("\x00", d.Limits.String))
	do(d, "COPY whole patched", "SETBIT patched 100000000 1", "SETBIT padded 268435455 1")
	expect(t, "the length", do(d, "STRLEN padded"), fmt.Sprint(32<<20))
	return d
}

// measured runs a command on a fork, and returns its work and the bytes that it allocates.
func measured(t *testing.T, d *fsmtest.Driver, args ...string) (work, bytes command.Work) {
	t.Helper()
	var answers []fsm.Answer
	e := entryOf(d, parse(args))
	bytes = allocated(func() { answers, work, _ = d.Machine.Measure(e) })
	if answers[0].Replies[0].IsError() {
		t.Fatalf("%.40q: %s", args[:2], text(answers[0].Replies))
	}
	return work, bytes
}

func TestLongBitmaps(t *testing.T) {
	d, keys := withLongBitmaps(t), []string{"whole", "patched", "padded"}

	t.Run("a few bits cost little", func(t *testing.T) {
		for _, line := range []string{
			"SETBIT K 0 1", "SETBIT K 100000001 1", "SETBIT K 268435454 1", "GETBIT K 100000000", "BITFIELD_RO K GET i64 16380",
			"BITFIELD K SET i64 16380 -1 INCRBY u8 #20000000 1", "BITCOUNT K 12499000 12501000", "BITCOUNT K -9001 -3 BIT",
			"BITPOS K 1 1000 3000", "BITPOS K 1 -2000", "BITPOS K 0",
		} {
			for _, key := range keys {
				work, bytes := measured(t, d, strings.Fields(strings.Replace(line, "K", key, 1))...)
				if work > 20_000 || bytes > 64<<10 {
					t.Errorf("%s on %s takes %d of work and allocates %d bytes", line, key, work, bytes)
				}
			}
		}
	})

	t.Run("a whole read copies nothing, and can be stopped", func(t *testing.T) {
		for _, key := range keys {
			for _, args := range [][]string{{"BITCOUNT", key}, {"BITPOS", key, "1"}} {
				if _, bytes := measured(t, d, args...); bytes > 64<<10 {
					t.Errorf("%s allocates %d bytes", args, bytes)
				}
				checks := 0
				q := fsm.Query{Pipeline: fsm.Pipeline{Calls: []command.Call{parse(args)}}, At: fsm.Moment{Time: d.Now}, Limits: d.Limits}
				q.Cancelled = func() error {
					if checks++; checks == 10 {
						return errTimeIsUp
					}
					return nil
				}
				if _, err := d.Machine.Answer(q, command.Unlimited); !errors.Is(err, errTimeIsUp) {
					t.Errorf("%s ends with %v after %d checks", args, err, checks)
				}
			}
		}
	})
}

func TestABitmapGrowsAtAConstantCost(t *testing.T) {
	const steps, stride = 1500, 101
	d := fsmtest.New(start)
	do(d, "SETBIT long 200000000 1")
	for key, from := range map[string]int{"new": 0, "long": 200_000_001} {
		var calls []command.Call
		for i := range steps {
			calls = append(calls, parse([]string{"SETBIT", key, fmt.Sprint(from + i*stride), "1"}))
		}
		var work command.Work
		bytes := allocated(func() { _, work, _ = d.Machine.Measure(entryOf(d, calls...)) })
		if work > steps*4000 || bytes > steps*4000 {
			t.Errorf("on the %s key, each SETBIT takes %d of work and allocates %d bytes", key, work/steps, bytes/steps)
		}
	}
}

func TestARepeatedKeyIsNotReadAgain(t *testing.T) {
	const repeats = 1000
	d := fsmtest.New(start)
	do(d, "SETBIT bits 1000000 1", "PFADD sketch a", "PFDEBUG TODENSE sketch")
	for _, line := range []string{"BITOP XOR out bits", "PFCOUNT sketch", "PFMERGE out sketch"} {
		args := strings.Fields(line)
		once, _ := measured(t, d, args...)
		often, _ := measured(t, d, append(args, slices.Repeat(args[len(args)-1:], repeats)...)...)
		if often > 2*once+repeats*2000 {
			t.Errorf("%s takes %d of work, and %d with its last key repeated", line, once, often)
		}
	}
}

func TestBitmapsAndSketchesKeepToALoweredStringLimit(t *testing.T) {
	d := fsmtest.New(start)
	do(d, "SETBIT long 800 1", "PFADD dense a", "PFDEBUG TODENSE dense")
	d.Limits.String = 20
	before := d.Machine.Digest()
	for _, line := range []string{"BITFIELD k SET u2 159 1", "BITOP NOT k long", "PFADD k a", "PFMERGE k dense"} {
		expect(t, line, d.Do(strings.Fields(line)...).Text, command.ErrTooLong.Error())
	}
	expect(t, "the data", d.Machine.Digest(), before)
}
