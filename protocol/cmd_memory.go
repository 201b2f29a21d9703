package protocol

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/budget"
)

// memoryCmd serves the subcommands of MEMORY that are about this node, and not about a key.
type memoryCmd struct {
	node    infoNode
	peak    *memoryPeak
	clients *budget.Pool
}

func newMemoryCmd(c *conn) memoryCmd {
	s := described(c)
	return memoryCmd{s.node, &s.stats.peakMemory, s.memory}
}

var memoryCommands = family(newMemoryCmd, methods[memoryCmd]{
	"memory|stats":        memoryCmd.stats,
	"memory|doctor":       memoryCmd.doctor,
	"memory|purge":        memoryCmd.purge,
	"memory|malloc-stats": memoryCmd.mallocStats,
})

func (m memoryCmd) stats(command.Call) reply.Value {
	use, data := readMemory(), m.node.Stats()
	peak, _ := m.peak.observe(use)
	var keys int64
	for _, db := range data.Databases {
		keys += int64(db.Keys + db.Overdue)
	}
	var items []reply.Value
	size := func(name string, n int64) { items = append(items, reply.Bulk(name), reply.Int(n)) }
	ratio := func(name string, f float64) {
		items = append(items, reply.Bulk(name), reply.Double(strconv.FormatFloat(f, 'f', -1, 32)))
	}
	size("peak.allocated", peak)
	size("total.allocated", use.allocated)
	size("clients.normal", m.clients.Used())
	size("overhead.total", max(use.allocated-data.Bytes, 0))
	size("keys.count", keys)
	size("keys.bytes-per-key", data.Bytes/max(keys, 1))
	size("dataset.bytes", data.Bytes)
	ratio("dataset.percentage", percentOf(data.Bytes, use.allocated))
	ratio("peak.percentage", percentOf(use.allocated, peak))
	size("allocator.allocated", use.allocated)
	size("allocator.active", use.active)
	size("allocator.resident", use.heapResident)
	for _, step := range use.steps() {
		ratio(step.statsName+".ratio", step.ratio())
		size(step.statsName+".bytes", step.bytes())
	}
	all := use.fragmentation()
	ratio(all.statsName, all.ratio())
	size(all.statsName+".bytes", all.bytes())
	return reply.Map(items...)
}

func (m memoryCmd) doctor(command.Call) reply.Value {
	use := readMemory()
	peak, _ := m.peak.observe(use)
	return reply.Verbatim(diagnoseMemory(use, peak, m.node.Stats().Bytes, m.clients.Used()))
}

// diagnoseMemory describes the memory, and each part of it that is large both in bytes and against
// what is allocated. It takes the bytes of the data, and of the clients.
func diagnoseMemory(use memoryUse, peak, data, clients int64) string {
	const noteworthy = 64 << 20
	var findings strings.Builder
	for _, part := range []struct {
		bytes, above int64
		finding      string
	}{
		{peak, 2 * use.allocated, "were allocated at the peak. The machine needs room for that again."},
		{use.heapResident - use.active, use.allocated, "are free, but not yet given back to the system. MEMORY PURGE does that now."},
		{use.active - use.allocated, use.allocated / 2, "are unused in pages that hold other objects. New data will fill them, and a restart frees them."},
		{clients, use.allocated / 4, "are held for clients. Look for a large tot-mem in CLIENT LIST."},
		{use.allocated - data - clients, use.allocated / 3 * 2, "are neither data nor for clients: garbage, or old data that a snapshot, backup or long read still uses."},
	} {
		if part.bytes > max(part.above, noteworthy) {
			fmt.Fprintf(&findings, "* %s %s\n", abbreviate(part.bytes), part.finding)
		}
	}
	return fmt.Sprintf("This process has %s resident and %s allocated, for %s of data.\n%s",
		abbreviate(use.resident), abbreviate(use.allocated), abbreviate(data), cmp.Or(findings.String(), "Nothing looks wrong.\n"))
}

// purge collects the garbage, and gives the free pages back to the system. Other clients carry on.
func (memoryCmd) purge(command.Call) reply.Value {
	debug.FreeOSMemory()
	return reply.OK()
}

// mallocStats lists the figures of Go's allocator and collector, under their names in runtime/metrics.
func (memoryCmd) mallocStats(command.Call) reply.Value {
	var names []string
	for _, metric := range metrics.All() {
		if metric.Kind == metrics.KindUint64 && (strings.HasPrefix(metric.Name, "/memory/") || strings.HasPrefix(metric.Name, "/gc/")) {
			names = append(names, metric.Name)
		}
	}
	var text strings.Builder
	for i, value := range readRuntime(names...) {
		fmt.Fprintf(&text, "%s %d\n", names[i], value)
	}
	return reply.Verbatim(text.String())
}
