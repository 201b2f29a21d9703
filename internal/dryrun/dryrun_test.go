package dryrun

import (
	"maps"
	"testing"
	"time"
)

func TestOnlyAnApplicationsCommandsAreLacking(t *testing.T) {
	stats := map[string]string{"cmdstat_arget": "calls=0,usec=0,rejected_calls=2", "cmdstat_JSON.SET": "calls=7,usec=1"}
	for _, name := range []string{"get", "client|id", "client", "replconf", "cluster|meet", "slaveof", "config|rewrite", "migrate", "script|debug"} {
		stats["cmdstat_"+name] = "calls=1,usec=5"
	}
	if got, want := lackingIn(stats), map[string]int64{"json.set": 7, "migrate": 1, "script|debug": 1}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAReplicaBufferHoldsWithinBothItsLimits(t *testing.T) {
	for _, c := range []struct {
		setting string
		holds   bool
	}{
		{"normal 1 1 1 slave 0 0 0 pubsub 1 1 1", true},
		{"normal 0 0 0 slave 1001 401 60 pubsub 1 1 1", true},
		{"normal 0 0 0 slave 1001 400 60 pubsub 0 0 0", false},
		{"normal 0 0 0 replica 1000 0 0 pubsub 0 0 0", false},
	} {
		if limit, ok := parseReplicaLimit(c.setting); !ok || limit.holds(10, 100*time.Second) != c.holds {
			t.Errorf("%s: got %+v, %t", c.setting, limit, ok)
		}
	}
	if _, ok := parseReplicaLimit(""); ok {
		t.Error("a hidden setting was understood")
	}
}
