package kubernetes

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// everyOption turns on all that the chart has, and gives each list and map an item.
const everyOption = `
replicas: 9
shards: 2
image: {repository: "registry.example:5000/tenure", digest: "sha256:0123456789012345678901234567890123456789012345678901234567890123"}
imagePullSecrets: [{name: registry}]
clusterDomain: example.internal
maxmemory: 1073741824
maxClientMemory: 1Gi
resources: {limits: {memory: 8589934592, cpu: 2}}
extraArgs: [--log-format=json]
extraEnv: [{name: GOGC, value: "50"}]
extraVolumes: [{name: scratch, emptyDir: {}}]
extraVolumeMounts: [{name: scratch, mountPath: /scratch}]
storage: {size: 107374182400, className: fast}
auth: {existingSecret: "123", passwordKey: "1", clusterSecretKey: "no"}
tls: {secretName: clients, clientCertificates: optional}
peerTLS: {secretName: peers}
service: {type: NodePort, port: 6380, annotations: {a: b}}
sentinel: {masterName: "007", extraPort: true}
console: {enabled: true}
backup: {enabled: true, schedule: "*/5 * * * *", className: slow}
jobs: {podLabels: {a: b}, podAnnotations: {a: b}}
antiAffinity: preferred
affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}}}
topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: ScheduleAnyway}]
nodeSelector: {a: b}
tolerations: [{operator: Exists}]
priorityClassName: high
podLabels: {a: b, app.kubernetes.io/name: other}
podAnnotations: {a: b}
podSecurityContext: {runAsUser: 1000680000}
`

// helmWith runs a subcommand of helm that needs no cluster, with the text of a values file.
func helmWith(t *testing.T, values string, args ...string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	file := filepath.Join(dir, "values.yaml")
	check(t, os.WriteFile(file, []byte(values), 0o600))
	return run(toolEnv(dir), "helm", append(args, chart, "--values", file)...)
}

func render(t *testing.T, values string, args ...string) string {
	t.Helper()
	out, err := helmWith(t, values, append([]string{"template", "tenure"}, args...)...)
	check(t, err)
	return out
}

func TestTheChartPassesLint(t *testing.T) {
	require(t, "helm")
	for _, values := range []string{"", everyOption, "metrics: {podMonitor: {enabled: true, labels: {release: prometheus}}}"} {
		_, err := helmWith(t, values, "lint", "--strict")
		check(t, err)
	}
}

func TestMistakesInTheValuesAreNamed(t *testing.T) {
	require(t, "helm")
	for values, want := range map[string]string{
		"replica: 5":                                    "'replica' not allowed",
		"backup: {enable: true}":                        "'enable' not allowed",
		"resources: {limit: {memory: 4Gi}}":             "'limit' not allowed",
		"replicas: 0":                                   "/replicas",
		"replicas: 2":                                   "/replicas",
		"shards: 0":                                     "/shards",
		"replicas: 11":                                  "/replicas",
		"image: {tag: 1.10}":                            "/image/tag",
		"image: {repository: 'tenure:1'}":               "/image/repository",
		"maxmemory: 512m":                               "/maxmemory",
		"maxmemory: 4Gi":                                "less than twice maxmemory",
		"maxmemory: 1.5 GB":                             "less than twice maxmemory",
		"maxmemory: 4294967296":                         "less than twice maxmemory",
		"resources: {limits: {memory: 2048m}}":          "less than twice maxmemory",
		"extraArgs: [--log-format json]":                "write --log-format=json",
		"maxmemory: 1.5":                                "/maxmemory",
		"storage: {size: 8}":                            "/storage/size",
		"storage: {size: 8GiB}":                         "/storage/size",
		"backup: {keep: 0}":                             "/backup/keep",
		"founding: {enabled: 'false'}":                  "/founding/enabled",
		"extraEnv: [{name: GOGC, value: 50}]":           "/extraEnv/0/value",
		"tls: {clientCertificates: required}":           "needs tls.secretName",
		"auth: {passwordKey: cluster-secret}":           "must differ",
		"terminationGracePeriodSeconds: 5":              "/terminationGracePeriodSeconds",
		"tls: {secretName: a, clientCertificates: yes}": "/tls/clientCertificates",
	} {
		if out, err := helmWith(t, values, "template", "tenure"); err == nil || !strings.Contains(out, want) {
			t.Errorf("%s gives %.300q, want a failure with %q", values, out, want)
		}
	}
	if out, err := helmWith(t, "", "template", "1st"); err == nil || !strings.Contains(out, "Set fullnameOverride") {
		t.Errorf("a release that cannot name a Service gives %.300q", out)
	}
}

func TestNumbersKeepTheirDigits(t *testing.T) {
	require(t, "helm")
	out := render(t, everyOption)
	expectPhrases(t, out, `MAXMEMORY, value: "1073741824"`, `CLIENT_MEMORY, value: "1Gi"`, `storage: "107374182400"`, "memory: 8589934592", "runAsUser: 1000680000")
	expectPhrases(t, render(t, "", "--set", "maxmemory=2147483648,resources.limits.memory=9Gi"), `"2147483648"`)
}

func TestThePodTemplateIsTheSameForAnySizeAndRevision(t *testing.T) {
	require(t, "helm")
	const only = "--show-only=templates/statefulset.yaml"
	first, later := render(t, "replicas: 1", only), render(t, "replicas: 9", only, "--is-upgrade")
	if strings.Replace(first, "replicas: 1", "replicas: 9", 1) != later {
		t.Errorf("at first:\n%s\nlater:\n%s", first, later)
	}
	expectPhrases(t, first, "requiredDuringSchedulingIgnoredDuringExecution:\n            - topologyKey: kubernetes.io/hostname")
}

func TestForArgoCDNothingIsRandomOrAHook(t *testing.T) {
	require(t, "helm")
	out := render(t, "{founding: {enabled: false}, shards: 2, auth: {existingSecret: own}, backup: {enabled: true}}")
	if found := regexp.MustCompile(`helm.sh/hook|kind: (Job|Secret)\n`).FindString(out); found != "" {
		t.Errorf("it renders %q", found)
	}
}
