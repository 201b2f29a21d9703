package inspect

import (
	"math"
	"math/bits"
	"strings"
)

// countersOf reads INFO, and sums up the reply to LATENCY HISTOGRAM over all commands.
func countersOf(fields info, histograms value) *Counters {
	c := &Counters{
		RunID: fields["run_id"], TimeMS: fields.number("server_time_usec") / 1000,
		Commands: fields.number("total_commands_processed"), Errors: fields.number("total_error_replies"),
		ExpiredKeys: fields.number("expired_keys"), ExpiredElements: fields.number("expired_subkeys"), EvictedKeys: fields.number("evicted_keys"),
	}
	for name := range fields {
		if strings.HasPrefix(name, "cmdstat_") {
			stat := fields.items(name)
			c.Calls, c.CallUsec = c.Calls+stat.number("calls"), c.CallUsec+stat.number("usec")
		}
	}
	for _, histogram := range histograms.fields() {
		c.addWaits(histogram.field("histogram_usec"))
	}
	return c
}

// addWaits adds one command's histogram. That is cumulative, leaves out the empty steps, and names each
// step by a number of microseconds just above a power of 2.
func (c *Counters) addWaits(steps value) {
	var within [64]int64
	for usec, calls := range steps.fields() {
		within[max(bits.Len64(uint64(usec.integer()))-1, 0)] = calls.integer()
	}
	var counted int64
	for i, calls := range within {
		if calls > counted {
			c.Waits = append(c.Waits, make([]int64, max(i+1-len(c.Waits), 0))...)
			c.Waits[i] += calls - counted
			counted = calls
		}
	}
}

// since returns nil if the counters cannot be compared, as after a restart or CONFIG RESETSTAT.
func (c *Counters) since(before Counters) *Rates {
	if c.RunID != before.RunID || c.TimeMS <= before.TimeMS || c.Commands < before.Commands || c.Calls < before.Calls {
		return nil
	}
	seconds := (float64(c.TimeMS) - float64(before.TimeMS)) / 1000
	rate := func(now, then int64) float64 { return float64(max(now-then, 0)) / seconds }
	r := &Rates{
		Seconds: seconds, Commands: rate(c.Commands, before.Commands), Errors: rate(c.Errors, before.Errors),
		ExpiredKeys: rate(c.ExpiredKeys, before.ExpiredKeys), ExpiredElements: rate(c.ExpiredElements, before.ExpiredElements),
		EvictedKeys: rate(c.EvictedKeys, before.EvictedKeys),
	}
	if c.Calls > before.Calls {
		r.MeanUsec = float64(max(c.CallUsec-before.CallUsec, 0)) / float64(c.Calls-before.Calls)
	}
	waits := make([]float64, len(c.Waits))
	for i, calls := range c.Waits {
		if i < len(before.Waits) {
			calls -= before.Waits[i]
		}
		waits[i] = float64(max(calls, 0))
	}
	r.P50Usec, r.P99Usec = percentile(waits, 0.5), percentile(waits, 0.99)
	return r
}

// percentile returns the microseconds within which a share of the calls were answered, or 0 if there were none.
func percentile(waits []float64, share float64) float64 {
	const firstEndUsec = 1.024
	var rank float64
	for _, calls := range waits {
		rank += calls * share
	}
	start := 0.0
	for i, calls := range waits {
		end := math.Ldexp(firstEndUsec, i)
		if calls > 0 && rank <= calls {
			return start + (end-start)*rank/calls
		}
		rank, start = rank-calls, end
	}
	return 0
}
