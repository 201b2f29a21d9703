package clustertest

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

const (
	alertsFile     = "../deploy/prometheus/alerts.yaml"
	alertTestsFile = "../deploy/prometheus/alerts_test.yaml"
)

type alertRule struct {
	Alert, Expr, For string
	Labels           struct{ Severity string }
	Annotations      struct{ Summary, Description string }
}

func readAlerts(t *testing.T) (rules []alertRule) {
	t.Helper()
	var file struct{ Groups []struct{ Rules []alertRule } }
	if err := yaml.Unmarshal([]byte(readFile(t, alertsFile)), &file); err != nil {
		t.Fatal(err)
	}
	for _, group := range file.Groups {
		rules = append(rules, group.Rules...)
	}
	if len(rules) == 0 {
		t.Fatal("there are no alerts")
	}
	return rules
}

func TestEveryAlertHasAFiringAndAQuietCase(t *testing.T) {
	cases := readFile(t, alertTestsFile)
	for _, rule := range readAlerts(t) {
		if !strings.Contains(cases, `{labels: '{alertname="`+rule.Alert+`"`) {
			t.Errorf("%s has no promql_expr_test in which %s fires", alertTestsFile, rule.Alert)
		}
		if !strings.Contains(cases, "alertname: "+rule.Alert+", exp_alerts: []") {
			t.Errorf("%s has no alert_rule_test in which %s is quiet", alertTestsFile, rule.Alert)
		}
	}
}

func TestEveryAlertSaysWhatToDo(t *testing.T) {
	section := regexp.MustCompile(`"([^"]+)" in (docs/\w+\.md)`)
	for _, rule := range readAlerts(t) {
		severity, advice := rule.Labels.Severity, rule.Annotations.Description
		if severity != "critical" && severity != "warning" || rule.Annotations.Summary == "" || advice == "" {
			t.Errorf("%s needs a severity of critical or warning, a summary and a description", rule.Alert)
		}
		for _, cited := range section.FindAllStringSubmatch(advice, -1) {
			if !strings.Contains(readFile(t, "../"+cited[2]), "# "+cited[1]+"\n") {
				t.Errorf("%s cites %s, which does not exist", rule.Alert, cited[0])
			}
		}
	}
}

func TestTheManualListsTheAlerts(t *testing.T) {
	var table strings.Builder
	table.WriteString("| Alert | After | Meaning |\n|---|---|---|\n")
	for _, severity := range []string{"critical", "warning"} {
		for _, rule := range readAlerts(t) {
			name := "`" + rule.Alert + "`"
			if severity == "critical" {
				name = "**" + name + "**"
			}
			if rule.Labels.Severity == severity {
				fmt.Fprintf(&table, "| %s | %s | %s |\n", name, cmp.Or(rule.For, "0m"), rule.Annotations.Summary)
			}
		}
	}
	if !strings.Contains(readFile(t, "../docs/monitoring.md"), table.String()+"\n") {
		t.Errorf("the table in docs/monitoring.md should be:\n%s", &table)
	}
}
