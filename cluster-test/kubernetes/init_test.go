package kubernetes

import (
	"context"
	"errors"
)

// initialise runs the pod's init containers in order, and reports whether they all succeeded.
func (w *worker) initialise(life context.Context) (succeeded bool, _ error) {
	for _, c := range w.pod.Spec.InitContainers {
		step := &worker{kubelet: w.kubelet, pod: w.pod}
		step.pod.Spec.Containers = []container{c}
		succeeded, err := step.runToEnd(life)
		if !succeeded {
			return false, err
		}
	}
	return true, nil
}

// runToEnd runs the worker's container until it exits, or kills it when the pod's life ends. Any failure is the pod's.
func (w *worker) runToEnd(life context.Context) (succeeded bool, _ error) {
	started, err := w.start(life)
	if !started {
		return false, err
	}
	defer w.removeContainer()
	defer context.AfterFunc(life, func() { _, _ = docker("kill", containerOf(w.pod)) })()
	code, err := docker("wait", containerOf(w.pod))
	if code == "0" {
		return true, nil
	}
	err = errors.Join(err, w.finish(code))
	w.t.Logf("an init container of %s has exited with %s: %s", w.pod.Metadata.Name, code, w.log(w.pod))
	return false, err
}
