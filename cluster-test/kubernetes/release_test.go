package kubernetes

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/protocol"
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

// These begin a command. They leave out the pause between pods, which is for CoreDNS's cache.
const (
	install = `helm install tenure ` + chart + ` --set-string "image.repository=${IMAGE%:*},image.tag=${IMAGE#*:}" --set minReadySeconds=0 `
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

func (r *release) podsOf(selector string) []pod {
	r.t.Helper()
	pods, err := get[list[pod]](r.namespace, "pods?labelSelector="+selector)
	check(r.t, err)
	return pods.Items
}

// nodes returns the nodes' pods, in the order of their names.
func (r *release) nodes() []pod {
	r.t.Helper()
	return r.podsOf("app.kubernetes.io/component=node")
}

// jobLog waits until a pod of a Job has ended in a phase, and returns its output.
func (r *release) jobLog(job, phase string) (log string) {
	r.t.Helper()
	waitFor(r.t, "the Job "+job, func() error {
		for _, p := range r.podsOf("job-name=" + job) {
			if log = r.log(p); p.Status.Phase == phase {
				return nil
			}
		}
		return fmt.Errorf("no pod has %s: %s", phase, log)
	})
	return log
}

func (r *release) secrets() map[string][]byte {
	r.t.Helper()
	secret, err := get[dataObject](r.namespace, "secrets/tenure-auth")
	check(r.t, err)
	return secret.Data
}

// do sends a command to a port of a pod, as a client with the Secret's password.
func (r *release) do(p pod, port string, args ...string) *redis.Cmd {
	r.t.Helper()
	return r.doWith(string(r.secrets()["password"]), p, port, args...)
}

func (r *release) doWith(password string, p pod, port string, args ...string) *redis.Cmd {
	r.t.Helper()
	if p.Status.PodIP == "" {
		r.t.Fatalf("%s has no address", p.Metadata.Name)
	}
	addr := net.JoinHostPort(p.Status.PodIP, fmt.Sprint(p.Spec.Containers[0].port(port)))
	client := redis.NewClient(&redis.Options{Addr: addr, Password: password, TLSConfig: r.clientTLS, Protocol: 2, ReadTimeout: patience})
	defer client.Close()
	cmd := redis.NewCmd(r.t.Context(), slices.Collect(func(yield func(any) bool) {
		for _, arg := range args {
			yield(arg)
		}
	})...)
	_ = client.Process(r.t.Context(), cmd) // cmd has the error
	return cmd
}

// expect waits until every node gives a reply to a command, which must be safe to repeat.
func (r *release) expect(line, want string) {
	r.t.Helper()
	for _, p := range r.nodes() {
		waitFor(r.t, p.Metadata.Name+"> "+line, func() error {
			got, err := r.do(p, "redis", strings.Fields(line)...).Result()
			if !strings.Contains(fmt.Sprint(got), want) {
				return errors.Join(fmt.Errorf("got %v, want %s", got, want), err)
			}
			return nil
		})
	}
}

// awaitCluster waits until there are so many pods, which are ready and are all the members of one cluster. It returns its ID.
func (r *release) awaitCluster(size int) (id string) {
	r.t.Helper()
	waitFor(r.t, fmt.Sprint("a cluster of ", size), func() error {
		nodes, clusters := r.nodes(), map[string]bool{}
		for _, p := range nodes {
			if !p.isReady() {
				return fmt.Errorf("%s is not ready", p.Metadata.Name)
			}
			var report protocol.ClusterReport
			text, err := r.do(p, "redis", "MEMBER", "LIST").Text()
			isAway := func(m protocol.MemberReport) bool { return !m.Reachable || m.Role == "non-voter" }
			if err != nil || json.Unmarshal([]byte(text), &report) != nil || len(report.Members) != size || slices.ContainsFunc(report.Members, isAway) {
				return errors.Join(fmt.Errorf("%s reports %s", p.Metadata.Name, text), err)
			}
			id, clusters[report.Cluster] = report.Cluster, true
		}
		if len(nodes) != size || len(clusters) != 1 {
			return fmt.Errorf("there are %d pods, in the clusters %v", len(nodes), slices.Collect(maps.Keys(clusters)))
		}
		return nil
	})
	return id
}

// page returns the body of an HTTP route of a pod.
func (r *release) page(p pod, port, path string) (string, error) {
	if p.Status.PodIP == "" {
		return "", fmt.Errorf("%s has no address", p.Metadata.Name)
	}
	client := http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.Get(fmt.Sprintf("http://%s:%d%s", p.Status.PodIP, p.Spec.Containers[0].port(port), path))
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

// awaitUnready waits until a node says why it is not ready, with a phrase.
func (r *release) awaitUnready(ordinal int, phrase string) {
	r.t.Helper()
	name := fmt.Sprint("tenure-", ordinal)
	waitFor(r.t, name+" to say "+phrase, func() error {
		p, err := get[pod](r.namespace, "pods/"+name)
		if err != nil {
			return err
		}
		if body, err := r.page(p, "metrics", "/readyz"); !strings.Contains(body, phrase) {
			return errors.Join(fmt.Errorf("it says %q", body), err)
		}
		return nil
	})
}

// crash kills the first pods at once, and erases their volumes if asked to. None comes back until all have gone.
func (r *release) crash(count int, erase bool) {
	r.t.Helper()
	r.starting.Lock()
	defer r.starting.Unlock()
	staying := len(r.nodes()) - count
	if erase {
		r.sh(fmt.Sprintf("kubectl delete pvc data-tenure-{0..%d} --wait=false", count-1))
	}
	r.sh(fmt.Sprintf("kubectl delete pod tenure-{0..%d} --force --grace-period=0", count-1))
	waitFor(r.t, "the containers to end", func() error {
		if running, err := r.runningContainers(); err != nil || running != staying {
			return errors.Join(fmt.Errorf("%d run", running), err)
		}
		return nil
	})
}
