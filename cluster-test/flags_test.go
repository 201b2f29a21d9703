package clustertest

import (
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// startupLog returns the log of a node, up to the line that says that it has started.
func startupLog(t *testing.T, args ...string) string {
	t.Helper()
	run := startPiped(t, tenure(t, append([]string{"serve", "--listen", harness.FreeAddr(t), "--peer-listen", harness.FreeAddr(t)}, args...)...))
	defer run.kill()
	return run.readUntil("msg=started")
}

func TestFlagsAndVariablesAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		args    []string
		logged  string
		warning bool
	}{
		"decimal unit":      {[]string{"--maxmemory", "1gb"}, "maxmemory_bytes=1000000000", false},
		"no unit":           {[]string{"--maxmemory", "2"}, "--maxmemory is only 2 bytes", true},
		"misspelt variable": {[]string{"TENURE_MAX_MEMORY=hunter2"}, "TENURE_MAX_MEMORY is not a setting, and is ignored. Did you mean TENURE_MAXMEMORY?", true},
		"empty variables":   {[]string{"TENURE_TLS_CERT=", "TENURE_TLS_KEY=", "TENURE_MAX_CLIENTS="}, "started", false},
		"Kubernetes":        {[]string{"TENURE_PORT=tcp://127.0.0.1:6379", "TENURE_SERVICE_HOST=127.0.0.1"}, "started", false},
	} {
		t.Run(name, func(t *testing.T) {
			log := startupLog(t, test.args...)
			if expectPhrases(t, log, test.logged); strings.Contains(log, "level=WARN") != test.warning || strings.Contains(log, "hunter2") {
				t.Errorf("the log is:\n%s", log)
			}
		})
	}
	t.Run("dev on Kubernetes", func(t *testing.T) {
		// It gets as far as checking the flag, and opens no port.
		fail(t, "--port must be from", "dev", "--port", "65535", "TENURE_PORT=tcp://127.0.0.1:6379")
	})
	t.Run("a tool's misspelt variable", func(t *testing.T) {
		expectPhrases(t, succeed(t, "version", "TENURE_ADRR=x"), "warning: TENURE_ADRR is not a setting")
	})
}

func TestAFlagInDoubtIsRefused(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{
		`--maxmemory: the comma in "1,5GB" is ambiguous`: {"--maxmemory", "1,5GB"},
		"--dir: the path is empty":                       {"--dir", ""},
		"--tls-cert: the path is empty":                  {"--tls-cert", "", "--tls-key", ""},
		"--listen is empty":                              {"--listen", ""},
	} {
		t.Run(args[0], func(t *testing.T) {
			fail(t, want, append([]string{"serve", "--listen", harness.FreeAddr(t), "--peer-listen", harness.FreeAddr(t)}, args...)...)
		})
	}
}
