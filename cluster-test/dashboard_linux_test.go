package clustertest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"
)

// A query is an expression of the dashboard or of an alert.
type query struct {
	owner, expr string
	template    string // the legend or the advice, which may name labels
}

type dashboardPanel struct {
	Type, Title, Description string
	Targets                  []struct{ Expr, LegendFormat string }
	Panels                   []dashboardPanel // those of a collapsed row
}

func dashboardQueries(t *testing.T) (panels, variables []query) {
	t.Helper()
	var dashboard struct {
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
		Panels []dashboardPanel
	}
	if err := json.Unmarshal([]byte(readFile(t, "../deploy/grafana/tenure.json")), &dashboard); err != nil {
		t.Fatal(err)
	}
	all := dashboard.Panels
	for _, row := range dashboard.Panels {
		all = slices.Concat(all, row.Panels)
	}
	for _, panel := range all {
		if panel.Type != "row" && (panel.Description == "" || len(panel.Targets) == 0) {
			t.Errorf("the panel %q needs a description and a query", panel.Title)
		}
		for _, target := range panel.Targets {
			panels = append(panels, query{panel.Title, target.Expr, target.LegendFormat})
		}
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			variables = append(variables, query{owner: variable.Name, expr: variable.Query})
		}
	}
	return panels, variables
}

// These find the parts of a query. Prometheus's own parser would bring in hundreds of modules.
var (
	selectorPattern = regexp.MustCompile(`\b((?:tenure|process|go)_\w+)(?:\{([^}]*)\})?`)
	matcherPattern  = regexp.MustCompile(`(\w+)(=|!=|=~|!~)"([^"]*)"`)
	groupingPattern = regexp.MustCompile(`\b(?:by|on|ignoring|without) \(([^)]*)\)`)
	templatePattern = regexp.MustCompile(`\{\{(?: \$labels\.)?(\w+)`)
)

// targetLabels come from Prometheus, and not from a node.
var targetLabels = []string{"job", "namespace", "cluster", "exported_cluster", "instance"}

// otherLabels returns the labels that q groups by or prints.
func (q query) otherLabels() (labels []string) {
	for _, list := range slices.Concat(groupingPattern.FindAllStringSubmatch(q.expr, -1), templatePattern.FindAllStringSubmatch(q.template, -1)) {
		labels = append(labels, strings.Split(list[1], ", ")...)
	}
	return labels
}

// missing returns the metrics, labels and label values that q uses, but that no sample has.
func (q query) missing(samples model.Vector) (missing []string) {
	has := func(name, label, value string) bool {
		return slices.Contains(targetLabels, label) || slices.ContainsFunc(samples, func(s *model.Sample) bool {
			got, found := s.Metric[model.LabelName(label)]
			return string(s.Metric[model.MetricNameLabel]) == name && found && (value == "" || string(got) == value)
		})
	}
	selectors := selectorPattern.FindAllStringSubmatch(q.expr, -1)
	if len(selectors) == 0 {
		return []string{"any metric"}
	}
	for _, selector := range selectors {
		name := selector[1]
		if !has(name, model.MetricNameLabel, name) {
			missing = append(missing, name)
		}
		for _, matcher := range matcherPattern.FindAllStringSubmatch(selector[2], -1) {
			value := matcher[3]
			if strings.HasPrefix(value, "$") { // a variable of the dashboard may have any
				value = ""
			}
			if !has(name, matcher[1], value) {
				missing = append(missing, matcher[0])
			}
		}
	}
	for _, label := range q.otherLabels() {
		if !slices.ContainsFunc(selectors, func(selector []string) bool { return has(selector[1], label, "") }) {
			missing = append(missing, label)
		}
	}
	return missing
}

// flagsForEveryMetric are those without which some metric or panel would have no series.
func flagsForEveryMetric(t *testing.T) []string {
	t.Helper()
	return append(newIdentity(t).peerFlags(), "--maxmemory=1GiB")
}

func TestTheDashboardAndTheAlertsUseMetricsThatANodeHas(t *testing.T) {
	t.Parallel()
	n, url := watchedNode(t, flagsForEveryMetric(t)...)
	n.Expect("SET k v", "OK")
	succeed(t, "shard", "init", "--addr", n.Addr)
	samples := scrape(t, url)

	panels, variables := dashboardQueries(t)
	queries := slices.Concat(panels, variables)
	for _, rule := range readAlerts(t) {
		queries = append(queries, query{rule.Alert, rule.Expr, rule.Annotations.Description})
	}
	for _, q := range queries {
		if missing := q.missing(samples); len(missing) > 0 {
			t.Errorf("%s uses %q, which the node does not have", q.owner, missing)
		}
	}

	wrong := query{expr: `sum by (job, shard) (tenure_keys{db="99"} + tenure_nothing)`, template: "{{db}} {{ $labels.member }}"}
	if got, want := wrong.missing(samples), []string{`db="99"`, "tenure_nothing", "shard", "member"}; !slices.Equal(got, want) {
		t.Errorf("a wrong query lacks %q, want %q", got, want)
	}
}
