package kubernetes

import (
	"crypto/tls"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// buildImage builds the Dockerfile's image from the working tree, and returns its name.
func buildImage(t *testing.T) string {
	t.Helper()
	context, image := t.TempDir(), fmt.Sprint("tenure-test:", rand.Uint32())
	_, err := run(nil, "install", "-D", "-m755", harness.Binary(t), context+"/build/image/tenure")
	check(t, err)
	_, err = docker("build", "--target=prebuilt", "--file=Dockerfile", "--tag", image, context)
	check(t, err)
	t.Cleanup(func() {
		_, err := docker("rmi", image)
		check(t, err)
	})
	return image
}

// kubectlWithExec stands in for `kubectl exec POD -- COMMAND`, which needs a real kubelet.
const kubectlWithExec = `kubectl() {
  if [[ $1 == -n ]]; then shift 2; fi
  if [[ $1 != exec ]]; then command kubectl "$@"; return; fi
  docker exec "tenure-test-$(command kubectl get pod "$2" -o jsonpath={.metadata.uid})" "${@:4}"
}
`

// A release is the one called tenure, in a namespace of its own that enforces the level "restricted".
type release struct {
	*kubelet
	env       []string
	clientTLS *tls.Config // nil without TLS
}

func newRelease(t *testing.T, c *controlPlane, image, name string) *release {
	t.Helper()
	const labels = `{"pod-security.kubernetes.io/enforce": "restricted", "pod-security.kubernetes.io/warn": "restricted"}`
	_, err := c.call(http.MethodPost, "/api/v1/namespaces", fmt.Sprintf(`{"metadata": {"name": %q, "labels": %s}}`, name, labels))
	check(t, err)
	dir := t.TempDir()
	c.writeKubeconfig(t, dir, name)
	return &release{kubelet: startKubelet(t, namespace{c, name}), env: append(toolEnv(dir), "NAMESPACE="+name, "IMAGE="+image)}
}

// try runs shell commands until one fails.
func (r *release) try(script string) (string, error) {
	out, err := run(r.env, "timeout", fmt.Sprint(2*patience.Seconds()), "bash", "-euo", "pipefail", "-c", kubectlWithExec+script)
	if err != nil {
		err = fmt.Errorf("this failed:\n%s\n%s", script, out)
	}
	return out, err
}

func (r *release) sh(script string) string {
	r.t.Helper()
	r.t.Logf("%.100s", strings.TrimSpace(script))
	out, err := r.try(script)
	check(r.t, err)
	if strings.Contains(out, "PodSecurity") {
		r.t.Fatal(out)
	}
	return out
}

// refused runs a command that must fail with a phrase.
func (r *release) refused(phrase, script string) {
	r.t.Helper()
	if out, err := r.try(script); err == nil || !strings.Contains(out, phrase) {
		r.t.Fatalf("%s\ngives %q, want a failure with %q", script, out, phrase)
	}
}

// These begin a command. An install leaves out the pause between pods, which is for CoreDNS's cache, and keeps a busy machine
// from causing elections.
const (
	install = `helm install tenure ` + chart + ` --set-string "image.repository=${IMAGE%:*},image.tag=${IMAGE#*:}" ` +
		`--set minReadySeconds=0 --set-json 'extraEnv=[{"name": "TENURE_ELECTION_TIMEOUT", "value": "1s"}]' `
	upgrade = `helm upgrade tenure ` + chart + ` --reuse-values `
)

// fromManual runs the block of commands in docs/kubernetes.md that has a phrase.
func (r *release) fromManual(phrase string) string {
	r.t.Helper()
	page, err := os.ReadFile(filepath.Join(repository, "docs/kubernetes.md"))
	check(r.t, err)
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	blocks = slices.DeleteFunc(blocks, func(block []string) bool { return !strings.Contains(block[1], phrase) })
	if len(blocks) != 1 {
		r.t.Fatalf("%d blocks of the manual have %q", len(blocks), phrase)
	}
	return r.sh(blocks[0][1])
}

// fromNotes runs the line of the release's notes that has a phrase.
func (r *release) fromNotes(phrase string) string {
	r.t.Helper()
	line := regexp.MustCompile(`kubectl .*` + phrase + `.*`).FindString(r.sh("helm get notes tenure"))
	if line == "" {
		r.t.Fatalf("no command of the notes has %q", phrase)
	}
	return r.sh(line)
}

// withTLSAndBackups creates what a release needs for TLS everywhere and for backups, and returns the flag that turns them on.
func (r *release) withTLSAndBackups() string {
	r.t.Helper()
	pods := "*.tenure-peers." + r.domain()
	clients, trust := issue(r.t, "tenure."+r.domain(), pods)
	peers, _ := issue(r.t, pods)
	r.clientTLS = trust
	r.sh("kubectl create secret generic clients --from-file=" + clients + "; kubectl create secret generic peers --from-file=" + peers)
	// Nothing here binds a claim, for which Helm would wait if it were the chart's.
	r.sh(`kubectl create -f - <<<'{"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "backups"},
		"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}'`)
	return "--set tls.secretName=clients,tls.clientCertificates=required,peerTLS.secretName=peers,backup.enabled=true,backup.existingClaim=backups"
}
