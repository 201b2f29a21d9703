package clustertest

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

func TestStatusAndTheLogShowASettingInWhichMembersDiffer(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Options{Nodes: 2})
	odd, other := c.Nodes[0], c.Nodes[1]
	odd.Flags = []string{"--maxmemory=2"}
	c.StartAll()
	const difference = "--maxmemory is 2 on n1, 0 on n2"
	other.WaitLog(difference)
	if out := succeed(t, "status", "--addr", other.Addr); !strings.Contains(out, difference) || strings.Count(out, "differ") != 1 {
		t.Errorf("the status is:\n%s", out)
	}
	fail(t, "has no --requirepass", "password", "clear", "--addr", other.Addr)
	other.Expect("SET k v", "OK")
	odd.WaitLog("has reached maxmemory")
}

func TestARestoreIsLogged(t *testing.T) {
	t.Parallel()
	n, file := loneNode(t), filepath.Join(t.TempDir(), "backup")
	n.Expect("SET k v", "OK")
	succeed(t, "backup", file, "--addr", n.Addr)
	succeed(t, "restore", file, "--force", "--addr", n.Addr)
	fail(t, "part of a node's data directory", "backup", filepath.Join(n.Dir, "raft.db"), "--addr", n.Addr)
	n.WaitLog("a restore replaced all keys", "forced=true", "keys=1")
}

func TestOtherUsersCanReadNothingInADirectoryThatWasMadeBeforehand(t *testing.T) {
	t.Parallel()
	n := harness.New(t, harness.Options{Nodes: 1}).Nodes[0]
	eachFile := func(visit func(path string, mode fs.FileMode) error) {
		t.Helper()
		err := filepath.Walk(n.Dir, func(path string, info fs.FileInfo, err error) error {
			if err != nil || path == n.Dir {
				return err
			}
			return visit(path, info.Mode())
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	expectPrivate := func(path string, mode fs.FileMode) error {
		if mode&0o077 != 0 {
			t.Errorf("%s has mode %v", path, mode)
		}
		return nil
	}
	if err := os.Mkdir(n.Dir, 0o755); err != nil {
		t.Fatal(err)
	}
	n.Start()
	n.Expect("SET k "+strings.Repeat("x", 3<<20), "OK") // which has a file of its own
	eachFile(expectPrivate)
	n.Expect("SAVE", "OK")
	eachFile(expectPrivate)

	// Earlier releases left their snapshots open.
	n.Kill()
	eachFile(func(path string, mode fs.FileMode) error {
		if !strings.Contains(path, "snapshots") {
			return nil
		}
		return os.Chmod(path, mode|0o055)
	})
	n.Start()
	eachFile(expectPrivate)
}
