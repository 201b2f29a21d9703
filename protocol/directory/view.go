package directory

import (
	"slices"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/glob"
)

// stepsPerName is the work of listing and sorting a channel, besides matching it.
const stepsPerName = 64

// A View is a snapshot of every node's table. It is a [command.SubscriberIndex].
type View []*Table

// Reach implements [command.SubscriberIndex]. The patterns of each node may take that many
// steps, plus BaseSteps.
func (v View) Reach(m events.Message, steps int) (subscriptions, spent int) {
	subscriptions = v.Subscribers(m.Channel, m.Shard)
	if m.Shard {
		return subscriptions, 0
	}
	for _, t := range v {
		matched, cost := t.patterns.reach(m.Channel, steps+BaseSteps(m.Channel))
		subscriptions, spent = subscriptions+matched, spent+cost
	}
	return subscriptions, spent
}

// Subscribers implements [command.SubscriberIndex].
func (v View) Subscribers(channel string, shard bool) (total int) {
	for _, t := range v {
		n, _ := t.names(shard).Get(channel)
		total += n
	}
	return total
}

// Patterns implements [command.SubscriberIndex].
func (v View) Patterns() int {
	different := map[string]struct{}{}
	for _, t := range v {
		t.patterns.tree.Scan(func(item indexed) bool {
			different[item.Text] = struct{}{}
			return true
		})
	}
	return len(different)
}

// Channels implements [command.SubscriberIndex].
func (v View) Channels(filter command.ChannelFilter, steps int) (names []string, complete bool) {
	for _, t := range v {
		t.names(filter.Shard).Scan(func(name string, _ int) bool {
			steps -= stepsPerName + matchSteps(filter.Pattern, name)
			if steps >= 0 && (filter.Pattern == nil || filter.Pattern.Match(name)) {
				names = append(names, name)
			}
			return steps >= 0
		})
	}
	if steps < 0 {
		return nil, false
	}
	slices.Sort(names)
	return slices.Compact(names), true
}

// matchSteps counts one pass over the name even without a pattern, as sorting may need it.
func matchSteps(pattern *glob.Pattern, name string) int {
	if pattern == nil {
		return len(name)
	}
	return max(1, pattern.Effort()) * len(name)
}
