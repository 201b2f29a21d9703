package kubernetes

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestScenarios(t *testing.T) {
	require(t, "helm", "kubectl", "etcd", "kube-apiserver", "kube-controller-manager", "docker")
	image := buildImage(t)
	c := startControlPlane(t)
	for name, scenario := range map[string]func(*release){
		"resize": resize, "upkeep": upkeep, "total-loss": totalLoss, "lost-majority": lostMajority, "shards": shards,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(newRelease(t, c, image, name))
		})
	}
}

// found installs the chart, and writes the key k. It returns the cluster's ID.
func (r *release) found(size int, flags string) string {
	r.t.Helper()
	r.sh(fmt.Sprint(install, "--wait --wait-for-jobs --set replicas=", size, " ", flags))
	cluster := r.awaitCluster(size)
	expectPhrases(r.t, r.jobLog("tenure-found", "Succeeded"), "Founded cluster "+cluster)
	r.expect("SET k kept", "OK")
	return cluster
}

// expectIntact waits until so many nodes are the given cluster, and checks that they have the key k.
func (r *release) expectIntact(size int, cluster string) {
	r.t.Helper()
	if now := r.awaitCluster(size); now != cluster {
		r.t.Fatalf("the cluster is %s, and was %s", now, cluster)
	}
	r.expect("GET k", "kept")
}

func (r *release) expectSecrets(want map[string][]byte) {
	r.t.Helper()
	if !maps.EqualFunc(r.secrets(), want, bytes.Equal) {
		r.t.Fatal("the Secret has changed")
	}
}

// expectLogin waits until every node answers a PING with a password as wanted.
func (r *release) expectLogin(password, want string) {
	r.t.Helper()
	for _, p := range r.nodes() {
		waitFor(r.t, p.Metadata.Name+" to answer "+want, func() error {
			if v, err := r.doWith(password, p, "redis", "PING"); !strings.HasPrefix(v.Text, want) {
				return errors.Join(fmt.Errorf("it answers %q", v.Text), err)
			}
			return nil
		})
	}
}

// survivors counts the pods that have not been replaced.
func (r *release) survivors(before []pod) int {
	r.t.Helper()
	return len(slices.DeleteFunc(r.nodes(), func(p pod) bool {
		return !slices.ContainsFunc(before, func(old pod) bool { return old.Metadata.UID == p.Metadata.UID || old.Status.PodIP == p.Status.PodIP })
	}))
}

// resize grows a cluster, moves it, shrinks it, and grows it again over the volumes that were left.
func resize(r *release) {
	cluster := r.found(3, "")
	founders, secrets := r.nodes(), r.secrets()
	r.fromManual("--set replicas=5")
	r.expectIntact(5, cluster)
	r.expectSecrets(secrets)
	if r.survivors(founders) != 3 {
		r.t.Fatal("growing has restarted a pod")
	}

	all := r.nodes()
	r.crash(5, false)
	r.expectIntact(5, cluster)
	if r.survivors(all) != 0 {
		r.t.Fatal("a pod has kept its address")
	}

	r.refused("tenure member remove tenure-3", upgrade+"--set replicas=3")
	r.fromManual("member remove")
	r.fromManual("--set replicas=3")
	r.expectIntact(3, cluster)
	r.sh(upgrade + "--set replicas=5")
	r.awaitUnready(3, "has been removed")
	r.awaitUnready(4, "has been removed")
	r.sh("kubectl delete pvc data-tenure-{3,4} --wait=false; kubectl delete pod tenure-{3,4}")
	r.expectIntact(5, cluster)
}

// upkeep grows a cluster of one, and then does what an operator does to a cluster that stays healthy.
func upkeep(r *release) {
	cluster := r.found(1, "--set console.enabled=true,sentinel.extraPort=true")
	r.sh(upgrade + "--set replicas=3,maxmemory=1073741824,extraArgs={--log-format=json} --wait")
	r.expectIntact(3, cluster)
	r.expect("CONFIG GET maxmemory", "1073741824")
	expectPhrases(r.t, r.fromNotes("status"), cluster)
	expectPhrases(r.t, r.fromNotes("get secret"), string(r.secrets()["password"]))

	first := r.nodes()[0]
	waitFor(r.t, "the sentinel port to name a pod", func() error {
		master, err := r.do(first, "sentinel", "SENTINEL GET-MASTER-ADDR-BY-NAME tenure")
		if !strings.Contains(master, ".tenure-peers."+r.domain()) || !strings.Contains(master, "6379") {
			return errors.Join(fmt.Errorf("it names %s", master), err)
		}
		return nil
	})
	for port, route := range map[string]struct{ path, phrase string }{"metrics": {"/metrics", "tenure_ready"}, "console": {"/", "Tenure"}} {
		body, err := r.page(first, port, route.path)
		check(r.t, err)
		expectPhrases(r.t, body, route.phrase)
	}
	if log, err := docker("logs", containerOf(first)); err != nil || strings.Contains(log, "is not a setting") {
		r.t.Fatal(log, err)
	}

	evict := func(name string) error {
		_, err := r.call(http.MethodPost, "pods/"+name+"/eviction", fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, name))
		return err
	}
	waitFor(r.t, "an eviction", func() error { return evict("tenure-0") })
	expectPhrases(r.t, fmt.Sprint(evict("tenure-1")), "disruption budget")
	r.expectIntact(3, cluster)

	r.fromManual("pvc data-tenure-1 ")
	r.expectIntact(3, cluster)

	r.env = append(r.env, "NEW=the-next-password")
	r.fromManual("next-password")
	r.expectLogin("the-next-password", "PONG")
	old := string(r.secrets()["password"])
	r.sh(`kubectl patch secret tenure-auth -p '{"stringData": {"password": "'$NEW'"}}'`)
	r.expectLogin(old, "WRONGPASS")
	secrets := r.secrets()
	r.sh("helm rollback tenure 2 && " + upgrade)
	r.expectSecrets(secrets)

	// Only the API server knows whether all the options make valid objects, also under the longest name.
	values := filepath.Join(r.t.TempDir(), "values.yaml")
	check(r.t, os.WriteFile(values, []byte(everyOption), 0o600))
	r.sh(fmt.Sprintf("helm template %s %s -n $NAMESPACE -f %s --no-hooks | kubectl create --dry-run=server -f -", strings.Repeat("x", 53), chart, values))
}

// totalLoss erases every volume of a cluster with TLS everywhere, before its first upgrade, and restores a backup.
func totalLoss(r *release) {
	lost := r.found(3, r.withTLSAndBackups()+",backup.keep=1")
	expectPhrases(r.t, r.fromNotes("status"), lost)
	r.fromNotes("create job")
	r.jobLog("tenure-backup-now", "Succeeded")
	r.expect("ACL SETUSER app on >secret", "OK")
	r.fromManual("job backup-now")
	r.jobLog("backup-now", "Succeeded")
	if files, _ := filepath.Glob(r.dir + "/*/tenure-*"); len(files) != 1 {
		r.t.Fatalf("the backups are %v, want one", files)
	}

	r.crash(3, true)
	for ordinal := range 3 {
		r.awaitUnready(ordinal, "in no cluster yet")
	}
	r.sh(upgrade)
	waitFor(r.t, "the first Job to go", func() error {
		if left := len(r.podsOf("job-name=tenure-found")); left > 0 {
			return fmt.Errorf("it has %d pods", left)
		}
		return nil
	})
	r.sh("helm rollback tenure 1")
	expectPhrases(r.t, r.jobLog("tenure-found", "Failed"), "nothing was changed: all those nodes are empty")

	expectPhrases(r.t, r.fromManual("found --yes"), "Founded cluster")
	cluster := r.awaitCluster(3)
	expectPhrases(r.t, r.fromNotes("found --yes"), "Founded nothing", cluster)
	r.fromManual("job restore")
	r.expectIntact(3, cluster)
	r.expect("ACL USERS", "app")
}

// lostMajority erases the founders while the later nodes have the data, reinstalls, and recovers.
func lostMajority(r *release) {
	cluster := r.found(3, "")
	r.sh(upgrade + "--set replicas=5 --wait")
	r.expectIntact(5, cluster)
	secrets := r.secrets()
	r.crash(3, true)
	r.awaitUnready(3, "data is gone")

	// Helm's default wait takes a resource that it has not yet seen for deleted. So it can stop early, and then fail.
	r.sh("helm uninstall tenure --wait=legacy --cascade=foreground")
	r.refused("data-tenure-3 is left from a larger cluster", install)
	r.sh(install + "--set replicas=5")
	expectPhrases(r.t, r.jobLog("tenure-found", "Succeeded"), "Founded nothing", cluster)
	r.expectSecrets(secrets)
	r.awaitUnready(3, "data is gone")

	r.fromManual("delete statefulset tenure --cascade")
	r.fromManual("run recover")
	r.fromManual("data-tenure-{0,1,2,4}")
	r.awaitCluster(5)
	r.expect("GET k", "kept")
}
