package clustertest

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

var usePrometheus = flag.Bool("prometheus", false, "test the alerts and the dashboard with prometheus and promtool, which must be on PATH")

func needPrometheus(t *testing.T) {
	t.Helper()
	if !*usePrometheus {
		t.Skip("needs -prometheus")
	}
	t.Parallel()
}

func TestPrometheusRulesPassPromtool(t *testing.T) {
	needPrometheus(t)
	for _, args := range [][]string{
		{"check", "rules", "--lint-fatal", alertsFile},
		{"test", "rules", alertTestsFile, "../deploy/prometheus/alerts_days_test.yaml"},
	} {
		if out, err := exec.CommandContext(t.Context(), "promtool", args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %q: %v\n%s", args, err, out)
		}
	}
}

// A prometheusServer is the address of a running Prometheus.
type prometheusServer string

// startPrometheus scrapes the addresses as the job "db". It has the alerts without their delays, which
// promtool's tests cover.
func startPrometheus(t *testing.T, targets []string) prometheusServer {
	t.Helper()
	rules := regexp.MustCompile(`(?m)^ +for: \w+$`).ReplaceAllString(readFile(t, alertsFile), "")
	config := fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs:
  - job_name: db
    static_configs: [{targets: [%s], labels: {cluster: europe}}]
`, writeFile(t, rules), strings.Join(targets, ", "))
	addr := harness.FreeAddr(t)
	harness.StartProgram(t, "prometheus", "--config.file", writeFile(t, config), "--web.listen-address", addr,
		"--storage.tsdb.path", filepath.Join(t.TempDir(), "data"))
	return prometheusServer(addr)
}

// find returns an error unless expr gives at least one number.
func (p prometheusServer) find(expr string) error {
	response, err := http.PostForm("http://"+string(p)+"/api/v1/query", url.Values{"query": {expr}})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct{ Result model.Vector }
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return err
	}
	if answer.Error != "" {
		return errors.New(answer.Error)
	}
	if !slices.ContainsFunc(answer.Data.Result, func(s *model.Sample) bool { return !math.IsNaN(float64(s.Value)) }) {
		return fmt.Errorf("%s gives no data", expr)
	}
	return nil
}

func TestPrometheusFillsTheDashboardAndAlertsOnRealNodes(t *testing.T) {
	needPrometheus(t)
	c := harness.New(t, harness.Options{Flags: append(flagsForEveryMetric(t), steadyLeader)})
	var targets []string
	for _, n := range c.Nodes {
		targets = append(targets, strings.TrimPrefix(serveHTTP(t, n), "http://"))
	}
	c.StartAll()
	c.WaitHealthy()
	shards := harness.Shards{c}
	shards.Join()
	prometheus := startPrometheus(t, targets)

	choices := strings.NewReplacer("$job", "db", "$namespace", "", "$cluster", "europe", "$instance", ".*", "$__rate_interval", "1m",
		"$sharded_cluster", shards.WaitSettled().Cluster)
	labelValues := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`) // a function of Grafana's own
	panels, variables := dashboardQueries(t)
	for _, q := range slices.Concat(panels, variables) {
		expr := labelValues.ReplaceAllString(choices.Replace(q.expr), "count by ($2) ($1)")
		c.WaitFor("data in "+q.owner, func() error {
			c.Nodes[0].Do("SET k v")
			c.Nodes[0].Do("GET k")
			return prometheus.find(expr)
		})
	}

	firing := func(name string) string { return `ALERTS{alertstate="firing", job="db", alertname="` + name + `"}` }
	for _, name := range []string{"TenureTwoClusters", "TenureForeignNode", "TenureClusterDown"} {
		c.WaitFor(name+" to be quiet", func() error { return prometheus.find("absent(" + firing(name) + ")") })
	}
	await := func(names ...string) {
		for _, name := range names {
			c.WaitFor(name, func() error { return prometheus.find(firing(name)) })
		}
	}
	await("TenureCertificateExpiring")

	stray := c.Nodes[2]
	c.Nodes[1].Kill()
	stray.Kill()
	await("TenureNodeDown", "TenureNoLeader")

	succeed(t, "recover", "--dir", stray.Dir, "--yes")
	stray.Start()
	await("TenureTwoClusters", "TenureForeignNode")

	c.Nodes[0].Kill()
	stray.Kill()
	await("TenureClusterDown")

	_, rules := get(t, "http://"+string(prometheus)+"/api/v1/rules")
	if strings.Contains(rules, "lastError") || strings.Contains(rules, "error expanding template") {
		t.Errorf("a rule has failed: %s", rules)
	}
}
