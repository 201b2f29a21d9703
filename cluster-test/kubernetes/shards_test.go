package kubernetes

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/protocol/sharding"
)

// shards gives a running release with TLS more shards, takes one away again, and then installs a sharded release anew.
func shards(r *release) {
	flags := r.withTLSAndBackups()
	r.found(1, flags)
	r.expect("MSET a 1 b 2 c 3", "OK") // with k, every third of the slots has a key
	first := r.nodes()

	r.fromManual("--set shards=3")
	r.expectShards(3, 4)
	if r.survivors(first) != 1 {
		r.t.Fatal("adding shards has restarted a pod")
	}
	r.sh(upgrade + "&& ! helm get manifest tenure | grep '^kind: Job'")
	r.fromManual("job backup-now")
	r.jobLog("backup-now", "Succeeded")

	r.refused("tenure shard remove s3", upgrade+"--set shards=2")
	r.fromManual("shard remove s3")
	r.expectShards(2, 4)

	r.sh("kubectl delete job backup-now; helm uninstall tenure --wait=legacy --cascade=foreground")
	r.refused("data-tenure-s2-0 is left from a cluster with more shards", install+"--set replicas=1")
	r.sh("kubectl delete pvc data-tenure-0 data-tenure-s2-0")
	r.sh(install + "--wait --wait-for-jobs --set replicas=1,shards=2 " + flags)
	r.expectShards(2, 0)
}

// expectShards checks that so many shards each have slots, and have so many keys together.
func (r *release) expectShards(count, keys int) {
	r.t.Helper()
	var report sharding.Report
	check(r.t, json.Unmarshal([]byte(r.sh("kubectl exec tenure-0 -- /tenure shard list --json")), &report))
	total := 0
	for _, shard := range report.Shards {
		total += shard.Keys
		if shard.Unreachable != "" || shard.Slots.IsEmpty() {
			r.t.Fatalf("a shard is %+v", shard)
		}
	}
	if len(report.Shards) != count || total != keys {
		r.t.Fatalf("%d shards have %d keys, want %d and %d", len(report.Shards), total, count, keys)
	}
}

func TestAddingShardsLeavesTheFirstAsItWas(t *testing.T) {
	require(t, "helm")
	const values = "{metrics: {podMonitor: {enabled: true}}, shards: %d}"
	for _, name := range []string{"statefulset", "peers", "disruptionbudget", "podmonitor"} {
		only := "--show-only=templates/" + name + ".yaml"
		one, three := render(t, fmt.Sprintf(values, 1), only), render(t, fmt.Sprintf(values, 3), only)
		if !strings.Contains(three+"\n---", one+"\n---") || strings.Count(three, "\nkind: ") != 3 {
			t.Errorf("with one shard:\n%s\nwith three:\n%s", one, three)
		}
	}
}

// A selector that took in another shard's pods would spread, evict or scrape the two as one cluster.
func TestEachShardSelectsOnlyItsOwnPods(t *testing.T) {
	require(t, "helm")
	out := render(t, "{metrics: {podMonitor: {enabled: true}}, shards: 2}")
	objects := 0
	for object := range strings.SplitSeq(out, "\n---\n") {
		if !strings.Contains(object, "matchLabels") || !regexp.MustCompile(`\n  name: "?tenure-s2"?\n`).MatchString(object) {
			continue
		}
		objects++
		if strings.Contains(object, "component: node\n") {
			t.Errorf("this has the first shard's label:\n%s", object)
		}
	}
	if objects != 3 {
		t.Errorf("the second shard has %d objects with a selector, want a StatefulSet, a budget and a PodMonitor", objects)
	}
}
