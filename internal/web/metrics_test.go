package web

import (
	"os"
	"regexp"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/protocol"
	"github.com/tenuredb/tenure/raftnode"
)

// everyMetric is a collector with enough state that every metric has a series.
type everyMetric struct{}

func (everyMetric) Describe(chan<- *prometheus.Desc) {}

func (everyMetric) Collect(out chan<- prometheus.Metric) {
	s := scrape(out)
	status := raftnode.Status{ClusterID: "c", Members: make([]raftnode.MemberStatus, 1), Elections: map[raftnode.ElectionCause]uint64{"silent": 1}}
	s.process("1.2.3", 0)
	s.node(status)
	s.cluster(status)
	s.data(fsm.Stats{}, eviction.Settings{})
	s.shard(new(shard.State), fsm.Stats{}, "")
	s.clients(protocol.Usage{Commands: make([]protocol.CommandUsage, 1), Denials: map[acl.Reason]int64{"auth": 1}}, 0)
	s.replicas(protocol.ReplicaStats{})
}

// helpTexts returns the help of every metric, by the metric's name.
func helpTexts(t *testing.T) map[string]string {
	t.Helper()
	registry := prometheus.NewRegistry()
	registry.MustRegister(everyMetric{}, NewRequestDurations(), NewSyncDurations())
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	texts := map[string]string{}
	for _, family := range families {
		texts[family.GetName()] = family.GetHelp()
	}
	return texts
}

func TestEveryHelpTextIsASentenceThatStandsAlone(t *testing.T) {
	sentence := regexp.MustCompile(`^(Is|Counts|Measures) .*\.$`)
	pointsElsewhere := regexp.MustCompile(`\b(those|these|their|its)\b`)
	for name, help := range helpTexts(t) {
		if !sentence.MatchString(help) || pointsElsewhere.MatchString(help) {
			t.Errorf("%s: %q must begin with Is, Counts or Measures, and name what it is about", name, help)
		}
	}
}

func TestTheManualsAlertsUseMetricsThatExist(t *testing.T) {
	page, err := os.ReadFile("../../docs/monitoring.md")
	if err != nil {
		t.Fatal(err)
	}
	names := regexp.MustCompile(`tenure_\w+`).FindAllString(string(page), -1)
	if len(names) == 0 {
		t.Fatal("docs/monitoring.md names no metric")
	}
	texts := helpTexts(t)
	for _, name := range names {
		if texts[name] == "" {
			t.Errorf("docs/monitoring.md names %s, which is no metric", name)
		}
	}
}
