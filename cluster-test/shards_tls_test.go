package clustertest

import (
	"crypto/tls"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/certtest"
)

func TestShardsWorkOverTLSWithAPeerAuthority(t *testing.T) {
	t.Parallel()
	authority := certtest.NewAuthority("ours")
	caFile := writeFile(t, authority.Cert)
	url := func(n *harness.Node) string { return "rediss://" + n.Addr }
	// The harness cannot speak TLS to a node, so the tools stand in for it.
	start := func(name string, peerAuthority certtest.Identity) *harness.Node {
		forClients, forPeers := authority.Issue(name), peerAuthority.Issue(name)
		c := harness.New(t, harness.Options{Nodes: 1, NamePrefix: name, Flags: []string{
			quickElection, "--tls-cert", writeFile(t, forClients.Cert), "--tls-key", writeFile(t, forClients.Key),
			"--peer-cert", writeFile(t, forPeers.Cert), "--peer-key", writeFile(t, forPeers.Key), "--peer-ca", writeFile(t, peerAuthority.Cert),
		}})
		n := c.Nodes[0]
		n.Launch()
		c.WaitFor("it to be ready", func() error { return tenure(t, "health", "--addr", url(n), "--cacert", caFile).Run() })
		return n
	}
	first, second, stranger := start("s1", authority), start("s2", authority), start("s3", certtest.NewAuthority("theirs"))
	tool := func(args ...string) []string {
		return slices.Concat([]string{"shard"}, args, []string{"--addr", url(first), "--cacert", caFile})
	}
	connect := func(n *harness.Node) *redis.Client {
		client := redis.NewClient(&redis.Options{Addr: n.Addr, TLSConfig: &tls.Config{RootCAs: certtest.Pool(authority)}, MaxRetries: -1, ReadTimeout: harness.Timeout})
		t.Cleanup(func() { client.Close() })
		return client
	}
	succeed(t, tool("init")...)
	succeed(t, tool("add", url(second))...)
	fail(t, "unknown authority", tool("add", url(stranger), "--patience", "1ms")...)

	source, target := connect(first), connect(second)
	if err := source.Set(t.Context(), "b", "moved", 0).Err(); err != nil {
		t.Fatal(err)
	}
	succeed(t, tool("move", "3300", "--to", "s2")...)
	if got, err := target.Get(t.Context(), "b").Result(); got != "moved" {
		t.Fatalf("the target has %q (%v)", got, err)
	}

	subscriber := target.Subscribe(t.Context(), "news")
	defer subscriber.Close()
	if _, err := subscriber.ReceiveTimeout(t.Context(), harness.Timeout); err != nil {
		t.Fatal(err)
	}
	if err := source.Publish(t.Context(), "news", "across").Err(); err != nil {
		t.Fatal(err)
	}
	received, err := subscriber.ReceiveTimeout(t.Context(), harness.Timeout)
	if message, ok := received.(*redis.Message); !ok || message.Payload != "across" {
		t.Fatalf("the other shard's subscriber got %v (%v)", received, err)
	}
}
