package kubernetes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
)

// secretRefresh is how often a mounted Secret is brought up to date.
const secretRefresh = 2 * time.Second

// A worker runs one pod. It restarts no container: a node that ends by itself, or fails a probe that would end it, fails the test.
type worker struct {
	*kubelet
	pod pod
	ip  string
}

func (w *worker) run(ctx context.Context) error {
	// The pod's life ends when its deletion is asked for.
	life, end := context.WithCancel(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer end()
	helpers.Go(func() {
		_, _ = w.pods.Await(life, func(pods map[string]pod) bool {
			p, listed := pods[w.pod.Metadata.UID]
			return !listed || p.Metadata.DeletionTimestamp != ""
		})
		end()
	})

	succeeded, err := w.initialise(life)
	if !succeeded {
		if err == nil {
			<-life.Done()
		}
		return errors.Join(err, w.confirmDeletion(w.pod))
	}
	started, err := w.start(life)
	if !started {
		return errors.Join(err, w.confirmDeletion(w.pod))
	}
	defer w.removeContainer()
	exit := make(chan string, 1)
	helpers.Go(func() {
		code, _ := docker("wait", containerOf(w.pod))
		exit <- code
	})
	helpers.Go(func() { w.refreshSecrets(life) })
	probing := make(chan error, 1)
	helpers.Go(func() { probing <- w.probe(life) })

	for {
		select {
		case err := <-probing:
			if err != nil {
				return err
			}
		case code := <-exit:
			if err := w.finish(code); err != nil {
				return err
			}
			<-life.Done()
			return w.confirmDeletion(w.pod)
		case <-life.Done():
			return w.terminate(ctx, exit)
		}
	}
}

// start waits for the pod's volumes, as the scheduler would, and then runs its container.
func (w *worker) start(life context.Context) (started bool, _ error) {
	for ; life.Err() == nil; notify.Sleep(life, pollInterval) {
		if !w.starting.TryRLock() {
			continue
		}
		args, err := translator{w.namespace, w.dir, w.pod}.dockerArgs()
		if err == nil {
			err = w.startContainer(args)
		}
		w.starting.RUnlock()
		if !errors.Is(err, errNotFound) {
			return err == nil, err
		}
	}
	return false, nil
}

func (w *worker) startContainer(args []string) error {
	if err := w.bind(w.pod); err != nil {
		return err
	}
	w.ip = fmt.Sprintf("%s.%d", w.subnet, 1+w.started.Add(1))
	own := []string{"run", "--detach", "--pull=never", "--name", containerOf(w.pod), "--network", w.network, "--ip", w.ip}
	if _, err := docker(slices.Concat(own, w.names.dockerArgs(), args)...); err != nil {
		return err
	}
	return w.report("Running", false)
}

func (w *worker) removeContainer() {
	if w.t.Failed() {
		out, _ := docker("logs", "--tail=8", containerOf(w.pod))
		w.t.Logf("the output of %s ends:\n%s", w.pod.Metadata.Name, out)
	}
	if _, err := docker("rm", "--force", "--volumes", containerOf(w.pod)); err != nil {
		w.t.Error(err)
	}
}

func (w *worker) report(phase string, ready bool) error {
	status := podStatus{Phase: phase, PodIP: w.ip, Conditions: []condition{{"Ready", "False", time.Now().UTC().Format(time.RFC3339)}}}
	if ready {
		status.Conditions[0].Status = "True"
	}
	if _, listed := w.pods.Load()[w.pod.Metadata.UID]; !listed {
		return nil
	}
	text, err := json.Marshal(status)
	if err != nil {
		return err
	}
	// The UID keeps the status from a later pod of the same name, whose refusal is of no interest.
	err = w.change(http.MethodPatch, w.pod.Metadata.Name+"/status", fmt.Sprintf(`{"metadata": {"uid": %q}, "status": %s}`, w.pod.Metadata.UID, text))
	if now, _ := get[pod](w.namespace, "pods/"+w.pod.Metadata.Name); now.Metadata.UID != w.pod.Metadata.UID {
		return nil
	}
	return err
}

// finish reports that the container has ended by itself.
func (w *worker) finish(code string) error {
	out, err := docker("logs", containerOf(w.pod))
	w.logs.Store(w.pod.Metadata.UID, out)
	switch {
	case err != nil:
		return err
	case w.pod.Spec.RestartPolicy != "Never":
		return fmt.Errorf("it exited with %s:\n%s", code, out)
	case code == "0":
		return w.report("Succeeded", false)
	}
	return w.report("Failed", false)
}

// terminate stops the container within the grace period. Without one, it leaves the container to be killed.
func (w *worker) terminate(ctx context.Context, exit <-chan string) error {
	grace := w.pods.Load()[w.pod.Metadata.UID].Metadata.DeletionGracePeriodSeconds
	pause := w.pod.Spec.Containers[0].Lifecycle.PreStop.Sleep.Seconds
	if grace == 0 || !notify.Sleep(ctx, time.Duration(pause)*time.Second) {
		return nil
	}
	if _, err := docker("stop", "-t", strconv.Itoa(grace-pause), containerOf(w.pod)); err != nil {
		return err
	}
	if code := <-exit; code != "0" && w.pod.Spec.RestartPolicy != "Never" {
		return fmt.Errorf("it was stopped, and exited with %s", code)
	}
	return errors.Join(w.report("Failed", false), w.confirmDeletion(w.pod))
}

func (w *worker) refreshSecrets(life context.Context) {
	for notify.Sleep(life, secretRefresh) {
		if _, err := (translator{w.namespace, w.dir, w.pod}).mounts(); err != nil && !errors.Is(err, errNotFound) {
			w.t.Error(err)
		}
	}
}

// probe runs the container's probes until the pod's life ends, and reports its readiness.
func (w *worker) probe(life context.Context) error {
	c := w.pod.Spec.Containers[0]
	if c.StartupProbe == nil {
		return nil
	}
	if !w.await(life, c.StartupProbe, true) {
		return nil
	}
	var liveness sync.WaitGroup
	defer liveness.Wait()
	liveness.Go(func() {
		if w.await(life, c.LivenessProbe, false) {
			w.t.Errorf("%s fails its liveness probe", w.pod.Metadata.Name)
		}
	})
	for ready := true; w.await(life, c.ReadinessProbe, ready); ready = !ready {
		if err := w.report("Running", ready); err != nil {
			return err
		}
	}
	return nil
}

// await repeats a probe until it succeeds once, or fails as often in a row as its threshold allows, whichever is wanted.
// It returns false if the pod's life ends first.
func (w *worker) await(life context.Context, p *probe, success bool) bool {
	client := http.Client{Timeout: time.Duration(p.TimeoutSeconds) * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	url := fmt.Sprintf("http://%s:%d%s", w.ip, w.pod.Spec.Containers[0].port(p.HTTPGet.Port), p.HTTPGet.Path)
	for failures := 0; life.Err() == nil; notify.Sleep(life, time.Duration(p.PeriodSeconds)*time.Second) {
		failures++
		if resp, err := client.Get(url); err == nil {
			resp.Body.Close()
			if resp.StatusCode == http.StatusOK {
				failures = 0
			}
		}
		if success && failures == 0 || !success && failures >= p.FailureThreshold {
			return life.Err() == nil
		}
	}
	return false
}
