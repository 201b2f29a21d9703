package protocol

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/catalog"
	"github.com/tenuredb/tenure/protocol/internal/latency"
)

// The events of LATENCY. Both are a client's wait, which includes the round trip through the cluster.
const (
	fastCommandEvent = "fast-command" // for commands that are all Fast
	commandEvent     = "command"
)

// eventAdvice is what LATENCY DOCTOR says about each event.
var eventAdvice = map[string]string{
	fastCommandEvent: "These commands do little work, so they waited: for a disk's sync, the network, an election or another client's costly write. " +
		"See INFO raft and the node's log.",
	commandEvent: "These commands may do much work, and wait for the cluster too. SLOWLOG GET names the slowest.",
}

// The size of LATENCY GRAPH, which has a column for each of the latest spikes.
const graphColumns, graphRows = 80, 4

// latencyCmd serves LATENCY.
type latencyCmd struct {
	spikes *latency.Monitor
	usage  usage
}

func newLatencyCmd(c *conn) latencyCmd {
	stats := described(c).stats
	return latencyCmd{&stats.spikes, stats.usage}
}

var latencyCommands = family(newLatencyCmd, methods[latencyCmd]{
	"latency|latest":    latencyCmd.latest,
	"latency|history":   latencyCmd.history,
	"latency|reset":     latencyCmd.reset,
	"latency|graph":     latencyCmd.graph,
	"latency|doctor":    latencyCmd.doctor,
	"latency|histogram": latencyCmd.histogram,
})

func (l latencyCmd) latest(command.Call) reply.Value {
	var items []reply.Value
	for _, e := range l.spikes.Events() {
		items = append(items, reply.Array(reply.Bulk(e.Name), reply.Int(e.Latest().Unix), reply.Int(e.Latest().Millis), reply.Int(e.Longest)))
	}
	return reply.Array(items...)
}

// event returns an Event without spikes if the name has none.
func (l latencyCmd) event(name string) latency.Event {
	for _, e := range l.spikes.Events() {
		if e.Name == name {
			return e
		}
	}
	return latency.Event{}
}

func (l latencyCmd) history(call command.Call) reply.Value {
	var items []reply.Value
	for _, spike := range l.event(call.Args[2]).Spikes {
		items = append(items, reply.Array(reply.Int(spike.Unix), reply.Int(spike.Millis)))
	}
	return reply.Array(items...)
}

func (l latencyCmd) reset(call command.Call) reply.Value {
	return reply.Int(l.spikes.Reset(call.Args[2:]))
}

func (l latencyCmd) graph(call command.Call) reply.Value {
	e := l.event(call.Args[2])
	if len(e.Spikes) == 0 {
		return reply.Errorf("ERR No samples available for event '%s'", excerpt(call.Args[2]))
	}
	spikes := e.Spikes[max(len(e.Spikes)-graphColumns, 0):]
	low, high := spikes[0].Millis, spikes[0].Millis
	for _, spike := range spikes {
		low, high = min(low, spike.Millis), max(high, spike.Millis)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s - high %d ms, low %d ms (all time high %d ms)\n%s\n", e.Name, high, low, e.Longest, strings.Repeat("-", graphColumns))
	for row := int64(graphRows - 1); row >= 0; row-- {
		for _, spike := range spikes {
			text.WriteByte(" #"[bit(spike.Millis*graphRows > row*high)])
		}
		text.WriteByte('\n')
	}
	fmt.Fprintf(&text, "Each column is a second with a spike, from %v to %v ago.\n", ageOf(spikes[0]), ageOf(e.Latest()))
	return reply.Verbatim(text.String())
}

func ageOf(spike latency.Spike) time.Duration {
	return time.Duration(time.Now().Unix()-spike.Unix) * time.Second
}

func (l latencyCmd) doctor(command.Call) reply.Value {
	events, threshold := l.spikes.Events(), l.spikes.Threshold.Load()
	switch {
	case len(events) == 0 && threshold == 0:
		return reply.Verbatim("Latency monitoring is off on this node. Turn it on with CONFIG SET latency-monitor-threshold <milliseconds>.\n")
	case len(events) == 0:
		return reply.Verbatim(fmt.Sprintf("No client of this node has been seen to wait for %d ms or more.\n", threshold))
	}
	var text strings.Builder
	for _, e := range events {
		var sum int64
		for _, spike := range e.Spikes {
			sum += spike.Millis
		}
		fmt.Fprintf(&text, "%s: %d latency spikes (average %d ms, the latest %v ago, all time high %d ms).\n  %s\n",
			e.Name, len(e.Spikes), sum/int64(len(e.Spikes)), ageOf(e.Latest()), e.Longest, eventAdvice[e.Name])
	}
	return reply.Verbatim(text.String())
}

// histogram describes each command once, however often it is named. A parent stands for its subcommands.
func (l latencyCmd) histogram(call command.Call) reply.Value {
	named := map[*command.Spec]bool{}
	for _, name := range call.Args[2:] {
		named[command.Lookup(name)] = true
	}
	rows := slices.DeleteFunc(slices.Clone(catalog.Rows()), func(spec *command.Spec) bool {
		return len(named) > 0 && !named[spec] && (spec.Parent == nil || !named[spec.Parent])
	})
	var items []reply.Value
	for spec, waits := range l.usage.waits(rows) {
		var steps []reply.Value
		for _, step := range waits.Steps() {
			steps = append(steps, reply.Int(redisBound(step.Within)), reply.Int(step.Calls))
		}
		items = append(items, reply.Bulk(spec.Name),
			reply.Map(reply.Bulk("calls"), reply.Int(waits.Calls), reply.Bulk("histogram_usec"), reply.Map(steps...)))
	}
	return reply.Map(items...)
}

// redisBound returns the microseconds by which Redis names a step: 1, 2, 4, 8, 16, 33, 66, 132 and so
// on. They are a 128th too high, and dashboards that add up several servers need the same numbers.
func redisBound(within time.Duration) int64 { return (within + within/128).Microseconds() }
