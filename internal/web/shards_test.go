package web

import (
	"maps"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/slots"
)

// shardSamples returns the values of a shard's metrics, but for those that are 0. A stage follows its metric's name.
func shardSamples(t *testing.T, state *shard.State, stats fsm.Stats, problem string) map[string]float64 {
	t.Helper()
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { scrape(out).shard(state, stats, problem) }))
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	samples := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			name := []string{family.GetName()}
			for _, l := range metric.GetLabel() {
				if l.GetName() == "stage" {
					name = append(name, l.GetValue())
				}
			}
			samples[strings.Join(name, " ")] = metric.GetGauge().GetValue()
		}
	}
	maps.DeleteFunc(samples, func(_ string, value float64) bool { return value == 0 })
	return samples
}

func TestTheMetricsOfAShard(t *testing.T) {
	roster := shard.Roster{Revision: 7, Shards: []shard.Shard{{ID: 1, Name: "s1"}, {ID: 2, Name: "s2"}}}
	for name, c := range map[string]struct {
		state   shard.State
		stats   fsm.Stats
		problem string
		want    map[string]float64
	}{
		"a source that is held up": {
			shard.State{Owned: slots.All(), Outgoing: &shard.Outgoing{Phase: shard.Frozen}}, fsm.Stats{MovingKeys: 3, MovingBytes: 90}, "no answer",
			map[string]float64{
				"tenure_shard_revision": 7, "tenure_shard_slots": 16384, "tenure_shard_move_stage frozen": 1, "tenure_shard_move_held_up": 1,
				"tenure_shard_moving_keys": 3, "tenure_shard_moving_bytes": 90,
			},
		},
		"a target": {
			state: shard.State{Incoming: &shard.Incoming{Prepared: true}},
			want:  map[string]float64{"tenure_shard_revision": 7, "tenure_shard_receiving": 1, "tenure_shard_prepared": 1},
		},
		"one that is being removed": {state: shard.State{Retired: true}, want: map[string]float64{}},
	} {
		c.state.Self, c.state.Roster = 2, roster
		c.want["tenure_shard_info"], c.want["tenure_shards"] = 1, 2
		if got := shardSamples(t, &c.state, c.stats, c.problem); !maps.Equal(got, c.want) {
			t.Errorf("%s has %v, want %v", name, got, c.want)
		}
	}
	if got := shardSamples(t, nil, fsm.Stats{}, ""); len(got) > 0 {
		t.Errorf("a cluster without shards has %v", got)
	}
}
