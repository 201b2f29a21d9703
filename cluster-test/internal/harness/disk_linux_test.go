package harness

import (
	"os"
	"path/filepath"
	"testing"
)

func TestFreeGivesSpaceBackWhileTheFillerIsOpen(t *testing.T) {
	n := &Node{cluster: &Cluster{tb: t}, Dir: filepath.Join(t.TempDir(), "disk")}
	SkipUnlessInjectable(t, n.MountDisk(1<<30))
	n.Disk.Fill(0)
	inherited, err := os.Open(n.Disk.filler())
	if err != nil {
		t.Fatal(err)
	}
	defer inherited.Close()
	n.Disk.Free()
	if used := n.Disk.Used(); used != 0 {
		t.Errorf("%d bytes are still in use", used)
	}
}
