package fsm_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"
	"pgregory.net/rapid"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
)

// stringsModel is a machine with long strings, and what its keys should hold.
type stringsModel struct {
	d    *fsmtest.Driver
	want map[string]string
}

func (m stringsModel) fork() stringsModel {
	d := *m.d
	d.Machine, d.Log = m.d.Machine.Fork(), slices.Clip(d.Log)
	return stringsModel{&d, maps.Clone(m.want)}
}

func (m stringsModel) patch(key string, offset int, patch string) {
	text := []byte(m.want[key])
	text = append(text, make([]byte, max(offset+len(patch)-len(text), 0))...)
	copy(text[offset:], patch)
	m.want[key] = string(text)
}

// check compares the machine with one that was given each string whole.
func (m stringsModel) check(t *rapid.T) {
	whole := fsmtest.New(start)
	for key, want := range m.want {
		whole.Do("SET", key, want)
		for _, args := range [][]string{{"GET", key}, {"STRLEN", key}, {"MEMORY", "USAGE", key}, {"OBJECT", "ENCODING", key}, {"INCRBYFLOAT", key, "x"}} {
			got, same := []reply.Value{m.d.Do(args...)}, []reply.Value{whole.Do(args...)}
			if string(reply.Append(nil, got)) != string(reply.Append(nil, same)) || got[0].Size() != same[0].Size() {
				t.Fatalf("%s differs", args)
			}
		}
		if m.d.Do("DIGEST", key).Text != fmt.Sprintf("%016x", xxh3.HashString(want)) {
			t.Fatalf("the digest of %s differs", key)
		}
	}
	if m.d.Machine.Digest() != whole.Machine.Digest() {
		t.Fatal("the digests differ")
	}
}

func TestLongStringsFollowAModelThroughForks(t *testing.T) {
	near := func(marks ...int) *rapid.Generator[int] {
		return rapid.Custom(func(r *rapid.T) int {
			return max(0, rapid.SampledFrom(marks).Draw(r, "mark")+rapid.IntRange(-2, 2).Draw(r, "beside"))
		})
	}
	offsets, sizes := near(0, 1024, 2048, 3000, 4096, 32<<10, 70_000), near(3, 1024, 2048, 5000)
	rapid.Check(t, func(r *rapid.T) {
		models := []stringsModel{{fsmtest.New(start), map[string]string{}}}
		type keptReply struct {
			got  reply.Value
			want string
		}
		var kept []keptReply
		for step := range 25 {
			m := rapid.SampledFrom(models).Draw(r, "model")
			key, offset := rapid.SampledFrom([]string{"a", "a", "b"}).Draw(r, "key"), offsets.Draw(r, "offset")
			value := strings.Repeat(fmt.Sprint(step, "-text,"), 1000)[:sizes.Draw(r, "size")]
			old, exists := m.want[key]
			switch action := rapid.SampledFrom(strings.Fields("patch patch patch append set read read compare copy fork restart")).Draw(r, "action"); {
			case action == "append":
				m.d.Do("APPEND", key, value)
				m.patch(key, len(old), value)
			case action == "set":
				m.d.Do("SET", key, value)
				m.want[key] = value
			case action == "patch" || !exists:
				m.d.Do("SETRANGE", key, strconv.Itoa(offset), value)
				m.patch(key, offset, value)
			case action == "read":
				first, last := min(offset, len(old)), offset+offsets.Draw(r, "length")
				part := m.d.Do("GETRANGE", key, strconv.Itoa(first), strconv.Itoa(last))
				kept = append(kept, keptReply{m.d.Do("GET", key), old}, keptReply{part, old[first:min(last+1, len(old))]})
			case action == "compare":
				if m.d.Do("DELEX", key, "IFNE", old).Int != 0 || m.d.Do("DELEX", key, "IFEQ", old[:len(old)-1]+"?").Int != 0 {
					r.Fatal("a comparison is wrong")
				}
			case action == "copy":
				m.d.Do("COPY", key, "b", "REPLACE")
				m.want["b"] = old
			case action == "fork":
				models = append(models, m.fork())
			case action == "restart":
				m.d.Machine = restore(t, fsm.New(), snapshot(m.d.Machine))
			}
		}
		for _, m := range models {
			m.check(r)
		}
		for i, k := range kept {
			if k.got.Joined() != k.want {
				r.Fatalf("reply %d is wrong, or has changed", i)
			}
		}
	})
}

// withLongString has a string of 16 MiB that was stored whole, and one that was then patched.
func withLongString() *fsmtest.Driver {
	d := fsmtest.New(start)
	d.Runner = interpreter()
	d.Do("SET", "whole", strings.Repeat("x", 16<<20))
	do(d, "COPY whole patched", "SETRANGE patched 5000000 y", "APPEND patched y")
	return d
}

// Measure works on a fork, so nothing that it changes is its own.
func TestTheCostOfAPartDoesNotGrowWithItsString(t *testing.T) {
	d := withLongString()
	for _, line := range []string{
		"SETRANGE K 0 y", "SETRANGE K 9000000 y", "SETRANGE K 30000000 y", "APPEND K y", "GETRANGE K 4999990 5000010", "GETRANGE K 1 -2",
		"GET K", "MGET K K", "GETEX K EX 10", "GETDEL K", "GETSET K v", "SET K v KEEPTTL", "SET K v IFEQ v", "STRLEN K", "INCR K", "INCRBYFLOAT K 1",
		"TTL K", "TYPE K", "EXISTS K", "EXPIRE K 10", "RENAME K new", "COPY K new", "MOVE K 1", "OBJECT ENCODING K", "MEMORY USAGE K", "SCAN 0",
		"EVAL return(redis.call('APPEND',KEYS[1],'y')) 1 K",
	} {
		for _, key := range []string{"whole", "patched"} {
			words := strings.Fields(line)
			for i := range words {
				if words[i] == "K" {
					words[i] = key
				}
			}
			e := costCheck{t: t, d: d}.plan(entryOf(d, parse(words)), nil)
			var work command.Work
			bytes := allocated(func() { _, work, _ = d.Machine.Measure(e) })
			if bytes > 64<<10 || work > 20_000 && words[0] != "INCRBYFLOAT" {
				t.Errorf("%s allocates %d bytes and takes %d of work", words, bytes, work)
			}
		}
	}
}

func TestWholeReadsBetweenPatchesShareTheString(t *testing.T) {
	const rounds = 30
	d, lines := withLongString(), repeated(rounds, "SETRANGE patched #00000 y", "GET patched")
	for _, e := range []fsm.Entry{proposed(d, lines), proposed(d, []string{transaction(lines)})} {
		var answers []fsm.Answer
		bytes := allocated(func() { answers, _, _ = d.Machine.Measure(e) })
		expect(t, fmt.Sprintf("it allocates %d bytes, which is little", bytes), bytes < rounds*16<<10, true)
		expect(t, "all replies are whole", reply.Array(answers[0].Replies...).Size() > rounds*16<<20, true)
	}
}

// Each patch is shorter than the last, and so leaves a little of it. That must not keep all of it.
func TestAPatchedStringTakesAtMostAboutTwiceItsLength(t *testing.T) {
	const size = 1 << 20
	n, rng := newNode(t), rand.New(rand.NewPCG(1, 1))
	before := liveHeap()
	n.write(start, "SET k "+strings.Repeat("x", size))
	for left := size - 4096; left > 0; left -= size / 16 {
		n.write(start, "SETRANGE k 0 "+strings.Repeat("y", left), fmt.Sprint("SETRANGE k ", rng.IntN(left), " z"))
	}
	if grown := liveHeap() - before; grown > size*22/10 {
		t.Errorf("a string of %d bytes takes %d", size, grown)
	}
	runtime.KeepAlive(n)
}

func TestAScriptReadsAPatchedString(t *testing.T) {
	expect(t, "its end", do(withLongString(), "EVAL return(redis.call('GET','patched'):sub(-3)) 0"), "xxy")
}

// BenchmarkLongString runs one command for each entry, on a string of 8 MiB.
func BenchmarkLongString(b *testing.B) {
	for _, lines := range [][]string{{"SETRANGE k 4000000 y"}, {"APPEND k y"}, {"GET k"}, {"APPEND k y", "GET k"}} {
		for _, forks := range []bool{false, true} {
			b.Run(fmt.Sprint(lines, "/forks=", forks), func(b *testing.B) {
				d := fsmtest.New(start)
				d.Do("SET", "k", strings.Repeat("x", 8<<20))
				b.ReportAllocs()
				for b.Loop() {
					if forks {
						d.Machine.Fork()
					}
					for _, line := range lines {
						d.Do(strings.Fields(line)...)
					}
				}
			})
		}
	}
}
