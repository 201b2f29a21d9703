package bench

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

var crowd = flag.Int("crowd", 9000, "how many connections idle, or are blocked")

// An idleState is what a connection did last.
type idleState struct {
	name     string
	commands [][]string
	blocks   bool // the command is not answered
}

var idleStates = []idleState{
	{name: "new"},
	{name: "after one SET and GET", commands: [][]string{{"SET", key(0), value}, {"GET", key(0)}}},
	{name: "after a pipeline of 64 KiB", commands: slices.Repeat([][]string{{"ECHO", strings.Repeat("x", 1<<10)}}, 64)},
	{name: "subscribed", commands: [][]string{{"SUBSCRIBE", "news"}}},
	{name: "blocked", commands: [][]string{{"BLPOP", "jobs", "0"}}, blocks: true},
}

// idleSettling is how long after the last connection has fallen idle the memory is measured.
const idleSettling = 3 * time.Second

// BenchmarkIdle reports the growth of the leader's anonymous resident memory for a crowd of idle connections.
func BenchmarkIdle(b *testing.B) {
	var rows []string
	for _, state := range idleStates {
		growth := func(s subject) (mebibytes float64) {
			s.with(b, state.name, func(d deployment) {
				d.do(d.leader, "SET", key(0), value)
				pid := d.number(d.leader, "process_id")
				before := harness.AnonymousMemory(d.b, pid)
				d.gather(func(int) idleState { return state })
				d.do(d.leader, "PUBLISH", "news", value)
				time.Sleep(idleSettling)
				mebibytes = float64(harness.AnonymousMemory(d.b, pid)-before) / (1 << 20)
			})
			return mebibytes
		}
		theirs, ours := growth(redis), growth(tenure)
		rows = append(rows, fmt.Sprintf("%s | %.0f | %.0f | **%.2f**", state.name, theirs, ours, ours/theirs))
	}
	printTable(fmt.Sprintf("MiB for %d idle connections | Redis | Tenure | Tenure ÷ Redis", *crowd), rows)
}

// gather connects a crowd to the leader, a hundred at a time, and returns once all are in their states.
func (d deployment) gather(state func(i int) idleState) []*resptest.Conn {
	d.b.Helper()
	const atOnce = 100
	var conns []*resptest.Conn
	blocked := 0
	for from := 0; from < *crowd; from += atOnce {
		for i := from; i < min(from+atOnce, *crowd); i++ {
			conns = append(conns, d.dial(d.leader))
			must(d.b, conns[i].Send(state(i).commands...))
		}
		for i := from; i < len(conns); i++ {
			if state(i).blocks {
				blocked++
			} else {
				d.receive(conns[i], len(state(i).commands))
			}
		}
		await(d.b, "the clients to connect and block", func() bool {
			return d.number(d.leader, "connected_clients") > len(conns) && d.number(d.leader, "blocked_clients") == blocked
		})
	}
	return conns
}

// receive reads so many replies, none of which may be an error.
func (d deployment) receive(conn *resptest.Conn, replies int) {
	d.b.Helper()
	for range replies {
		v, err := conn.Receive()
		if err != nil || v.IsError() {
			d.b.Fatalf("got %v %s", err, v.Text)
		}
	}
}

// A wakening is a crowd's blocking command, and the write that serves one of the crowd. In both,
// # stands for the client's number.
type wakening struct{ name, wait, fill string }

var wakenings = []wakening{
	{"BLPOP, one key", "BLPOP jobs 0", "RPUSH jobs #"},
	{"BLPOP, a key each", "BLPOP jobs:# 0", "RPUSH jobs:# #"},
	{"BLMOVE", "BLMOVE jobs taken LEFT RIGHT 0", "RPUSH jobs #"},
	{"BZPOPMIN", "BZPOPMIN jobs 0", "ZADD jobs # #"},
	{"XREADGROUP", "XREADGROUP GROUP workers # COUNT 1 BLOCK 0 STREAMS stream >", "XADD stream * job #"},
	{"XREAD", "XREAD COUNT 1 BLOCK 0 STREAMS stream $", "XADD stream * job #"},
}

func commandOf(line string, client int) []string {
	return strings.Fields(strings.ReplaceAll(line, "#", strconv.Itoa(client)))
}

// BenchmarkWaking reports the time from a transaction that has something for each of a crowd of blocked
// clients until all have their replies.
func BenchmarkWaking(b *testing.B) {
	var rows []string
	for _, w := range wakenings {
		took := func(s subject) (seconds float64) {
			s.with(b, w.name, func(d deployment) { seconds = w.run(d).Seconds() })
			return seconds
		}
		theirs, ours := took(redis), took(tenure)
		rows = append(rows, fmt.Sprintf("%s | %.2f | %.2f | **%.1f**", w.name, theirs, ours, ours/theirs))
	}
	printTable(fmt.Sprintf("Seconds to wake %d clients | Redis | Tenure | Tenure ÷ Redis", *crowd), rows)
}

func (w wakening) run(d deployment) time.Duration {
	d.b.Helper()
	d.do(d.leader, "XGROUP", "CREATE", "stream", "workers", "0", "MKSTREAM")
	conns := d.gather(func(i int) idleState { return idleState{commands: [][]string{commandOf(w.wait, i)}, blocks: true} })
	fill := [][]string{{"MULTI"}}
	for i := range conns {
		fill = append(fill, commandOf(w.fill, i))
	}
	filler := d.dial(d.leader)
	_, err := filler.Pipeline(fill...)
	must(d.b, err)

	began := time.Now()
	must(d.b, filler.Send([]string{"EXEC"}))
	d.receive(filler, 1)
	for _, conn := range conns {
		d.receive(conn, 1)
	}
	return time.Since(began)
}
