package kubernetes

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
	"github.com/tenuredb/tenure/protocol"
)

// dialTimeout ends an attempt on a pod that has just gone, whose address drops the packets.
const dialTimeout = 15 * time.Second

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

// do sends a command to a port of a pod, as a client with the Secret's password. It returns the reply as a transcript has it.
func (r *release) do(p pod, port, line string) (string, error) {
	r.t.Helper()
	v, err := r.doWith(string(r.secrets()["password"]), p, port, line)
	return resptest.Format(v), err
}

// doWith returns the reply to AUTH if that fails.
func (r *release) doWith(password string, p pod, port, line string) (v reply.Value, _ error) {
	addr, err := p.addr(port)
	if err != nil {
		return v, err
	}
	raw, err := net.DialTimeout("tcp", addr, dialTimeout)
	if err != nil {
		return v, err
	}
	defer raw.Close()
	conn := resptest.NewConn(raw)
	if r.clientTLS != nil {
		conn = resptest.NewConn(tls.Client(raw, r.clientTLS))
	}
	v, err = conn.Do("AUTH", password)
	if err != nil || v.IsError() {
		return v, err
	}
	return conn.Do(strings.Fields(line)...)
}

// expect waits until every node gives a reply to a command, which must be safe to repeat.
func (r *release) expect(line, want string) {
	r.t.Helper()
	for _, p := range r.nodes() {
		waitFor(r.t, p.Metadata.Name+"> "+line, func() error {
			got, err := r.do(p, "redis", line)
			if !strings.Contains(got, want) {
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
			answer, err := r.doWith(string(r.secrets()["password"]), p, "redis", "MEMBER LIST")
			isAway := func(m protocol.MemberReport) bool { return !m.Reachable || m.Role == "non-voter" }
			if err != nil || json.Unmarshal([]byte(answer.Text), &report) != nil || len(report.Members) != size || slices.ContainsFunc(report.Members, isAway) {
				return errors.Join(fmt.Errorf("%s reports %s", p.Metadata.Name, answer.Text), err)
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
	addr, err := p.addr(port)
	if err != nil {
		return "", err
	}
	client := http.Client{Timeout: dialTimeout, Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.Get("http://" + addr + path)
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
