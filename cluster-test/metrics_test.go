package clustertest

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

// scrape returns the samples of the node whose HTTP port is at url.
func scrape(t *testing.T, url string) model.Vector {
	t.Helper()
	status, body := get(t, url+"/metrics")
	if status != http.StatusOK {
		t.Fatalf("got %d: %.200s", status, body)
	}
	text := expfmt.NewDecoder(strings.NewReader(body), expfmt.NewFormat(expfmt.TypeTextPlain))
	decoder := expfmt.SampleDecoder{Dec: text, Opts: &expfmt.DecodeOptions{}}
	var all, family model.Vector
	for {
		err := decoder.Decode(&family)
		if errors.Is(err, io.EOF) {
			return all
		}
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, family...)
	}
}

// metric returns the value of a metric that has one series.
func metric(t *testing.T, url, name string) float64 {
	t.Helper()
	for _, sample := range scrape(t, url) {
		if string(sample.Metric[model.MetricNameLabel]) == name {
			return float64(sample.Value)
		}
	}
	t.Fatalf("there is no metric %s", name)
	return 0
}

func expectMetric(t *testing.T, url, name string, want float64) {
	t.Helper()
	if got := metric(t, url, name); got != want {
		t.Fatalf("%s is %v, want %v", name, got, want)
	}
}

// watchedNode starts a cluster of one, and returns the URL of its HTTP port too.
func watchedNode(t *testing.T, flags ...string) (*harness.Node, string) {
	t.Helper()
	addr := harness.FreeAddr(t)
	return loneNode(t, append(flags, "--http-listen", addr)...), "http://" + addr
}

func TestAnOOMRefusalIsCountedOnceByEveryRoute(t *testing.T) {
	t.Parallel()
	n, url := watchedNode(t, "--maxmemory=10KiB")
	const refusals = "tenure_oom_refusals_total"
	if v, err := n.Try("FUNCTION", "LOAD", "#!lua name=lib\nredis.register_function('f', function() return 1 end)"); err != nil || v.IsError() {
		t.Fatal(v, err)
	}
	n.Pipeline("RPUSH list a", "SET large "+large, "INCR list x", "MULTI", "NOSUCH", "EXEC")
	expectMetric(t, url, refusals, 0)

	for i, route := range [][]string{
		{"SET k v"},
		{"MULTI", "SET k v", "SET j v", "EXEC"},
		{"WATCH k", "MULTI", "SET k v", "EXEC"},
		{"EVAL return(redis.call('SET','k','v')) 0"},
		{"EVAL return(redis.pcall('SET','k','v')) 0"},
		{"MULTI", "EVAL return(redis.call('SET','k','v')) 0", "EXEC"},
		{"FCALL f 0"},
		{"BLMOVE list other LEFT LEFT 1"},
		{"CONFIG RESETSTAT", "SET k v"},
	} {
		replies := n.Pipeline(route...)
		expectPhrases(t, resptest.Format(replies[len(replies)-1]), "OOM")
		if got := metric(t, url, refusals); got != float64(i+1) {
			t.Fatalf("after %q there are %v refusals, want %d", route, got, i+1)
		}
	}

	before, unheard := metric(t, url, refusals), n.Dial()
	send(t, unheard, "CLIENT REPLY OFF", "SET k v", "CLIENT REPLY ON")
	expectReply(t, unheard, "OK")
	expectMetric(t, url, refusals, before+1)

	expectMetric(t, url, "tenure_maxmemory_evicts", 0)
	n.Expect("CONFIG SET maxmemory-policy allkeys-lru", "OK")
	n.Do("CONFIG GET maxmemory-policy") // which waits until the node has published what it applied. A scrape does not.
	expectMetric(t, url, "tenure_maxmemory_evicts", 1)
}

func TestTheMetricsDescribeTheDisk(t *testing.T) {
	t.Parallel()
	n, url := watchedNode(t, "--min-free-disk=3MiB", "--maxmemory-policy=allkeys-lru")
	const syncs = "tenure_log_sync_duration_seconds"
	n.Expect("SET k v", "OK")
	before := metric(t, url, syncs+"_count")
	n.Expect("SET k v", "OK")
	n.Expect("GET k", "v")
	n.Expect("SET k w", "OK")
	expectMetric(t, url, syncs+"_count", before+2)
	if spent := metric(t, url, syncs+"_sum"); spent <= 0 {
		t.Errorf("the syncs took %v s", spent)
	}

	expectMetric(t, url, "tenure_maxmemory_evicts", 1)
	expectMetric(t, url, "tenure_disk_min_free_bytes", 3<<20)
	if free, size := metric(t, url, "tenure_disk_free_bytes"), metric(t, url, "tenure_disk_size_bytes"); free <= 0 || free > size {
		t.Errorf("%v bytes are free, of %v", free, size)
	}
}
