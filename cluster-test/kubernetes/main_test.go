package kubernetes

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

var enabled = flag.Bool("kubernetes", false, "test the Helm chart, with Helm, a Kubernetes control plane and Docker")

const (
	repository = "../.."
	chart      = "deploy/helm/tenure" // within the repository

	// patience is how long a test waits for what should happen before it reports a hang.
	patience     = 2 * time.Minute
	pollInterval = 250 * time.Millisecond
)

func TestMain(m *testing.M) {
	// The scenarios mostly wait, so all can run at once. The command line is parsed later, and overrides this.
	if err := flag.Set("test.parallel", "5"); err != nil {
		panic(err)
	}
	harness.Main(m)
}

// require skips the test without -kubernetes, and fails it if a program is missing.
func require(t *testing.T, programs ...string) {
	t.Helper()
	if !*enabled {
		t.Skip("needs -kubernetes")
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Fatal(err)
		}
	}
}

// run runs a program in the repository's root, with further variables. It returns all that the program printed, which
// an error includes too.
func run(env []string, program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = repository, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w:\n%s", program, strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out)), err
}

func docker(args ...string) (string, error) { return run(nil, "docker", args...) }

// toolEnv keeps helm and kubectl away from the user's own clusters and files.
func toolEnv(dir string) []string {
	return []string{
		"KUBECONFIG=" + dir + "/kubeconfig", "KUBECACHEDIR=" + dir, "HELM_CACHE_HOME=" + dir, "HELM_CONFIG_HOME=" + dir, "HELM_DATA_HOME=" + dir,
		"HELM_KUBEAPISERVER=", "HELM_KUBECONTEXT=", "HELM_NAMESPACE=",
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// waitFor polls until a condition returns nil.
func waitFor(t *testing.T, what string, condition func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := condition(); err != nil; err = condition() {
		if time.Now().After(deadline) || t.Failed() {
			t.Fatalf("waiting for %s: %v", what, err)
		}
		time.Sleep(pollInterval)
	}
}

func expectPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Fatalf("%q is not in:\n%.3000s", phrase, text)
		}
	}
}
