package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tenuredb/tenure/internal/notify"
)

// A kubelet runs the pods of one namespace as containers, on a Docker network of its own.
type kubelet struct {
	namespace
	t            *testing.T
	dir, network string
	names        nameService
	subnet       string       // its first three numbers
	started      atomic.Int32 // counts the containers, so that each gets an address that none has had
	// starting is read-locked while a container starts. A scenario locks it to keep new pods from running.
	starting sync.RWMutex

	pods    notify.Value[map[string]pod] // by UID, as last listed
	logs    sync.Map                     // the output of the containers that have ended, by the pod's UID
	running sync.WaitGroup
}

func startKubelet(t *testing.T, n namespace) *kubelet {
	t.Helper()
	k := &kubelet{namespace: n, t: t, dir: t.TempDir(), network: fmt.Sprint("tenure-test-", rand.Uint32())}
	k.names = nameService{n, k.dir}
	check(t, k.names.create())
	// Only a network whose subnet was given takes fixed addresses. Docker refuses one that is in use.
	waitFor(t, "a free subnet", func() error {
		k.subnet = fmt.Sprintf("10.%d.%d", 200+rand.IntN(40), rand.IntN(256))
		_, err := docker("network", "create", "--subnet="+k.subnet+".0/24", k.network)
		return err
	})
	k.running.Go(func() { k.run(t.Context()) })
	t.Cleanup(func() {
		k.running.Wait()
		_, err := docker("network", "rm", k.network)
		check(t, err)
	})
	return k
}

// run gives each new pod a worker. Like a real kubelet, it lets that start only once the previous pod of the name is gone.
func (k *kubelet) run(ctx context.Context) {
	seen, previous := map[string]bool{}, map[string]chan struct{}{}
	for notify.Sleep(ctx, pollInterval) {
		listed, err := get[list[pod]](k.namespace, "pods")
		if err == nil {
			err = k.names.publish(listed.Items)
		}
		if err != nil {
			k.t.Error(err)
			return
		}
		pods := map[string]pod{}
		for _, p := range listed.Items {
			pods[p.Metadata.UID] = p
		}
		k.pods.Store(pods)
		for uid, p := range pods {
			if seen[uid] {
				continue
			}
			before, done := previous[p.Metadata.Name], make(chan struct{})
			seen[uid], previous[p.Metadata.Name] = true, done
			k.running.Go(func() {
				defer close(done)
				if before != nil {
					<-before
				}
				w := &worker{kubelet: k, pod: p}
				if err := w.run(ctx); err != nil && ctx.Err() == nil {
					k.t.Errorf("pod %s: %v", p.Metadata.Name, err)
				}
			})
		}
	}
}

// containerOf names a pod's container.
func containerOf(p pod) string { return "tenure-test-" + p.Metadata.UID }

// log returns what the container of a pod printed before it ended.
func (k *kubelet) log(p pod) string {
	log, _ := k.logs.Load(p.Metadata.UID)
	text, _ := log.(string)
	return text
}

// runningContainers counts those on the network.
func (k *kubelet) runningContainers() (int, error) {
	out, err := docker("ps", "--quiet", "--filter=network="+k.network)
	return len(strings.Fields(out)), err
}

// change sends a request about a pod. That the pod has been deleted or replaced meanwhile is no error.
func (k *kubelet) change(method, path, body string) error {
	_, err := k.call(method, "pods/"+path, body)
	if errors.Is(err, errNotFound) || errors.Is(err, errConflict) {
		return nil
	}
	return err
}

func (k *kubelet) bind(p pod) error {
	return k.change(http.MethodPost, p.Metadata.Name+"/binding", fmt.Sprintf(`{"metadata": {"name": %q, "uid": %q}, "target": {"name": "docker"}}`, p.Metadata.Name, p.Metadata.UID))
}

func (k *kubelet) confirmDeletion(p pod) error {
	return k.change(http.MethodDelete, p.Metadata.Name, fmt.Sprintf(`{"gracePeriodSeconds": 0, "preconditions": {"uid": %q}}`, p.Metadata.UID))
}
