package clustertest

import (
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

func TestAToolActsAsTheUserThatItWasGiven(t *testing.T) {
	t.Parallel()
	n := loneNode(t)
	n.Expect("ACL SETUSER ada on >pw +@all", "OK")
	n.Expect("ACL SETUSER guest on nopass +info", "OK")
	const noPassword = "wants a password for that user, or has no such user: give it by "
	fail(t, noPassword+"--password-file", "status", "--addr", n.Addr, "--username", "ada")
	fail(t, noPassword+"--password-file", "status", "--addr", "redis://nobody@"+n.Addr)
	fail(t, noPassword+"--from-password-file, TENURE_FROM_PASSWORD", "import", "--from", n.Addr, "--from-username", "ada", "--addr", n.Addr)
	succeed(t, "health", "--addr", "redis://guest@"+n.Addr)
	fail(t, "User guest has no permissions", "status", "--addr", n.Addr, "--username", "guest")
}

func TestWhatIsTypedWinsOverItsTwinInTheEnvironment(t *testing.T) {
	t.Parallel()
	right, wrong := writeFile(t, "right"), writeFile(t, "wrong")
	c, addr := harness.New(t, harness.Options{}), harness.FreeAddr(t)
	node := startTool(t, "serve", "--listen", addr, "--peer-listen", harness.FreeAddr(t), quickElection,
		"--requirepass-file", right, "TENURE_REQUIREPASS=wrong",
		"--cluster-secret", clusterSecret, "TENURE_CLUSTER_SECRET_FILE=missing", "TENURE_PEER_CERT=a", "TENURE_PEER_KEY=b", "TENURE_PEER_CA=c")
	t.Cleanup(func() { _, output := node.wait(); t.Log(output) })
	c.WaitFor("it to be ready", func() error { return tenure(t, "health", "--addr", addr, "--password", "right").Run() })

	for _, args := range [][]string{
		{"--password-file", right, "TENURE_REQUIREPASS=wrong"},
		{"--password-file", right, "TENURE_PASSWORD=wrong"},
		{"--password", "right", "TENURE_PASSWORD_FILE=missing"},
		{"--password-file", right, "TENURE_ADDR=redis://:wrong@" + addr},
		{"--addr", "redis://default:right@" + addr, "TENURE_USERNAME=nobody", "TENURE_PASSWORD_FILE=missing"},
		{"--password=", "TENURE_PASSWORD_FILE=" + right},
		{"TENURE_PASSWORD=right", "TENURE_REQUIREPASS_FILE=" + wrong},
	} {
		succeed(t, append([]string{"health", "TENURE_ADDR=" + addr}, args...)...)
	}
	fail(t, "the same Tenure cluster", "import", "--from", addr, "--from-password-file", right, "TENURE_FROM_PASSWORD=wrong", "--addr", addr, "--password", "right")
	fail(t, "not both", "health", "--addr", addr, "--password", "right", "--password-file", right)
	fail(t, "not both", "health", "--addr", addr, "TENURE_PASSWORD=right", "TENURE_PASSWORD_FILE="+right)
}
