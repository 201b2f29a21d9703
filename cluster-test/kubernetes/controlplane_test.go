package kubernetes

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// A controlPlane is etcd, an API server and the controllers that the chart relies on.
type controlPlane struct {
	url, token, caFile string
	client             *http.Client
}

func startControlPlane(t *testing.T) *controlPlane {
	t.Helper()
	dir, addr := t.TempDir(), harness.FreeAddr(t)
	host, port, _ := net.SplitHostPort(addr)
	certs, trust := issue(t, host)
	trust.Certificates = nil
	c := &controlPlane{
		url: "https://" + addr, token: rand.Text(), caFile: certs + "/ca.crt",
		client: &http.Client{Transport: &http.Transport{TLSClientConfig: trust, ForceAttemptHTTP2: true}, Timeout: patience},
	}
	check(t, os.WriteFile(dir+"/tokens", []byte(c.token+",admin,admin,system:masters\n"), 0o600))

	etcd, etcdPeer := "http://"+harness.FreeAddr(t), "http://"+harness.FreeAddr(t)
	harness.StartProgram(t, "etcd", "--data-dir="+dir+"/etcd", "--unsafe-no-fsync", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+etcdPeer, "--initial-advertise-peer-urls="+etcdPeer, "--initial-cluster=default="+etcdPeer)
	harness.StartProgram(t, "kube-apiserver", "--etcd-servers="+etcd, "--bind-address="+host, "--secure-port="+port,
		"--advertise-address="+host, "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24",
		"--tls-cert-file="+certs+"/tls.crt", "--tls-private-key-file="+certs+"/tls.key", "--token-auth-file="+dir+"/tokens", "--authorization-mode=RBAC",
		"--service-account-issuer="+c.url, "--service-account-key-file="+certs+"/tls.key", "--service-account-signing-key-file="+certs+"/tls.key")
	waitFor(t, "the API server", func() error {
		_, err := c.call(http.MethodGet, "/readyz", "")
		return err
	})
	c.writeKubeconfig(t, dir, "default")
	harness.StartProgram(t, "kube-controller-manager", "--kubeconfig="+dir+"/kubeconfig", "--secure-port=0", "--leader-elect=false",
		"--root-ca-file="+c.caFile, "--controllers=statefulset,job,disruption,garbagecollector,serviceaccount,pvc-protection,root-ca-cert-publisher")
	return c
}

// writeKubeconfig writes the file that toolEnv names.
func (c *controlPlane) writeKubeconfig(t *testing.T, dir, namespace string) {
	t.Helper()
	const format = `{apiVersion: v1, kind: Config, current-context: test,
  clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}],
  users: [{name: test, user: {token: %q}}],
  contexts: [{name: test, context: {cluster: test, user: test, namespace: %q}}]}`
	check(t, os.WriteFile(filepath.Join(dir, "kubeconfig"), fmt.Appendf([]byte("---\n"), format, c.url, c.caFile, c.token, namespace), 0o600))
}

var (
	errNotFound = errors.New("not found")
	errConflict = errors.New("conflict")
)

// call sends a request with a JSON body, which for PATCH is a merge patch.
func (c *controlPlane) call(method, path, body string) ([]byte, error) {
	req, err := http.NewRequest(method, c.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+c.token)
	req.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	resp, err := c.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	switch {
	case resp.StatusCode == http.StatusNotFound:
		err = fmt.Errorf("%s: %w", path, errNotFound)
	case resp.StatusCode == http.StatusConflict:
		err = fmt.Errorf("%s: %w", path, errConflict)
	case resp.StatusCode >= http.StatusMultipleChoices:
		err = fmt.Errorf("%s %s: %s", method, path, answer)
	}
	return answer, err
}

// A namespace is the part of the core API that belongs to one.
type namespace struct {
	*controlPlane
	name string
}

// call takes a path such as pods/tenure-0.
func (n namespace) call(method, path, body string) ([]byte, error) {
	return n.controlPlane.call(method, "/api/v1/namespaces/"+n.name+"/"+path, body)
}

// domain is what the names of the namespace's Services end with.
func (n namespace) domain() string { return n.name + ".svc.cluster.local" }

func get[T pod | dataObject | configMap | list[pod] | list[service]](n namespace, path string) (object T, _ error) {
	answer, err := n.call(http.MethodGet, path, "")
	if err == nil {
		err = json.Unmarshal(answer, &object)
	}
	return object, err
}
