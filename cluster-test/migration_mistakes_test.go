package clustertest

import (
	"net"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// Such an import would write old values over those that clients have just written.
func TestMigrationRefusesToScanAReplicaOfTheTarget(t *testing.T) {
	t.Parallel()
	skipWithout(t, harness.Redis)
	c := harness.Start(t, harness.Options{Nodes: 1, Flags: []string{quickElection}})
	n := c.Nodes[0]
	n.Expect("SET k v", "OK")
	replica := startRedisReplica(t, c, harness.Redis)
	replica.follow(n)
	replica.catchUp(n)
	const refusal = "the source is a replica of the target"
	following := startImport(t, replica.addr, n.Addr, "--dry-run", "--follow", "--prune")
	for _, flags := range [][]string{nil, {"--prune"}, {"--dry-run"}} {
		startImport(t, replica.addr, n.Addr, flags...).expect(1, refusal)
	}
	following.expect(1, refusal)
	replica.lines("REPLICAOF NO ONE")
	startImport(t, replica.addr, n.Addr).expect(0, "0 not copied")
}

// With TLS, Redis wants a certificate from each client, unless it is told otherwise.
func TestMigrationShowsTheSourceACertificate(t *testing.T) {
	server, client, secure := newIdentity(t), newIdentity(t), harness.FreeAddr(t)
	_, port, _ := net.SplitHostPort(secure)
	s := newFollowScene(t, harness.Redis, 1, "--tls-port", port, "--tls-cert-file", server.cert, "--tls-key-file", server.key, "--tls-ca-cert-file", client.cert)
	s.redis.lines("SET k v")
	n := s.Nodes[0]
	startImport(t, s.from, n.Addr, "--from-cert", client.cert, "--from-key", client.key).expect(1, "--from-cert needs TLS")
	startImport(t, "rediss://"+s.from, n.Addr, "--timeout", "500ms").expect(1, "If it does not use TLS")
	s.from = "rediss://" + secure
	startImport(t, s.from, n.Addr).expect(1, "unknown authority", "--from-cacert")
	startImport(t, s.from, n.Addr, "--from-cacert", server.cert).expect(1, "--from-cert and --from-key")
	startImport(t, s.from, n.Addr, "--from-cert", client.cert).expect(1, "give both --from-cert and --from-key")

	flags := []string{"--from-cacert", server.cert, "--from-cert", client.cert, "--from-key", client.key}
	run := s.follow(n, flags...).await("caught up")
	startTool(t, append([]string{"compare", "--from", s.from, "--addr", n.Addr}, flags...)...).expect(0, "1 equal")
	s.end("--cut-over").expect(0, "Cut over")
	run.expect(0)
}

func TestMigrationNamesTheWayOnAfterAMistake(t *testing.T) {
	t.Parallel()
	nobody, file := harness.FreeAddr(t), saveKeys(t, savedKey{name: "k", value: savedString("v")})
	fail(t, "it is an RDB file, which tenure import --from loads", "restore", file, "--addr", nobody)
	fail(t, "it is an RDB file", "verify", file)
	startImport(t, nobody, nobody, "--cut-over", "TENURE_DRY_RUN=1").expect(1, "unset TENURE_DRY_RUN")
}
