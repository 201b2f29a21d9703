// Package kubernetes tests the Helm chart. Its tests run only with the flag -kubernetes, as root, and need helm, kubectl,
// etcd, kube-apiserver, kube-controller-manager and docker on PATH. Docker's engine must run on this machine.
//
// The control plane is real, and listens on loopback. So Helm's hooks and waits, admission, and the controllers of
// StatefulSets, Jobs and disruption budgets act as they would in a cluster. In place of the scheduler and the kubelet, each
// namespace has a small kubelet of the test's own, which runs pods as Docker containers.
//
// The scenarios take their commands from docs/kubernetes.md.
package kubernetes
