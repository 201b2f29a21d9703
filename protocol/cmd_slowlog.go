package protocol

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/budget"
)

// The bounds of the slowlog, and of each entry's arguments.
const (
	defaultSlowlogLen, maxSlowlogLen = 128, 10_000
	slowlogArgs, slowlogArgBytes     = 32, 128
)

// A slowlog keeps the latest commands for which this node's clients waited long. It is safe for
// concurrent use.
type slowlog struct {
	threshold atomic.Int64 // microseconds; negative for never
	maxLen    atomic.Int64
	maxBytes  int64

	mu      sync.Mutex
	entries []reply.Value // oldest first
	nextID  int64
	bytes   int // the memory of the entries
	memory  budget.Gauge
	added   slowTotals
}

// slowTotals sums up the entries that have been added, including those that are no longer kept.
type slowTotals struct {
	count        int64
	sum, longest time.Duration
}

func newSlowlog(threshold time.Duration, maxBytes int64, account *budget.Account) *slowlog {
	l := &slowlog{maxBytes: maxBytes, memory: account.Gauge(budget.State)}
	l.threshold.Store(max(threshold.Microseconds(), -1))
	l.maxLen.Store(defaultSlowlogLen)
	return l
}

func (l *slowlog) isSlow(took time.Duration) bool {
	threshold := l.threshold.Load()
	return threshold >= 0 && took.Microseconds() >= threshold
}

func (l *slowlog) add(call command.Call, took time.Duration, clientAddr, clientName string) {
	args := reply.Bulks(abridged(call.Redacted())...)
	l.mu.Lock()
	defer l.mu.Unlock()
	entry := reply.Array(reply.Int(l.nextID), reply.Int(time.Now().Unix()), reply.Int(took.Microseconds()),
		args, reply.Bulk(clientAddr), reply.Bulk(clientName))
	l.entries, l.bytes = append(l.entries, entry), l.bytes+memoryOf(entry)
	l.trim(int(l.maxLen.Load()))
	l.nextID++
	l.added = slowTotals{l.added.count + 1, l.added.sum + took, max(l.added.longest, took)}
}

func (l *slowlog) totals() slowTotals {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.added
}

func (l *slowlog) resetTotals() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.added = slowTotals{}
}

// trim drops the oldest entries beyond a number, or beyond maxBytes. The caller holds l.mu.
func (l *slowlog) trim(keep int) {
	for len(l.entries) > keep || int64(l.bytes) > l.maxBytes {
		l.bytes -= memoryOf(l.entries[0])
		l.entries[0], l.entries = reply.Value{}, l.entries[1:]
	}
	l.memory.Set(l.bytes)
}

func memoryOf(value reply.Value) int {
	var f reply.Footprint
	f.Add(value)
	return f.Items + f.Text
}

// abridged copies arguments, and shortens them as Redis does.
func abridged(args []string) []string {
	short := make([]string, min(len(args), slowlogArgs))
	for i := range short {
		short[i] = strings.Clone(args[i][:min(len(args[i]), slowlogArgBytes)])
		if len(args[i]) > slowlogArgBytes {
			short[i] += fmt.Sprintf("... (%d more bytes)", len(args[i])-slowlogArgBytes)
		}
	}
	if len(args) > slowlogArgs {
		short[slowlogArgs-1] = fmt.Sprintf("... (%d more arguments)", len(args)-slowlogArgs+1)
	}
	return short
}

// latest returns the entries, newest first.
func (l *slowlog) latest() []reply.Value {
	l.mu.Lock()
	defer l.mu.Unlock()
	entries := slices.Clone(l.entries)
	slices.Reverse(entries)
	return entries
}

var slowlogCommands = family(func(c *conn) *slowlog { return described(c).stats.slowlog }, methods[*slowlog]{
	"slowlog|get":   (*slowlog).get,
	"slowlog|len":   (*slowlog).length,
	"slowlog|reset": (*slowlog).reset,
})

func (l *slowlog) get(call command.Call) reply.Value {
	arg, err := optionalArg(call, 2, "10")
	if err != nil {
		return reply.Err(err)
	}
	count, err := command.ParseInt(arg)
	if err != nil || count < -1 {
		return reply.Errorf("ERR count should be greater than or equal to -1")
	}
	entries := l.latest()
	if count >= 0 {
		entries = entries[:min(count, int64(len(entries)))]
	}
	return reply.Array(entries...)
}

func (l *slowlog) length(command.Call) reply.Value { return reply.Int(len(l.latest())) }

func (l *slowlog) reset(command.Call) reply.Value {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trim(0)
	return reply.OK()
}
