package harness

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// AnonymousMemory returns the resident bytes of a process, without those of mapped files. It needs Linux.
func AnonymousMemory(tb testing.TB, pid int) int64 {
	tb.Helper()
	bytes, err := readAnonymousMemory(pid)
	if err != nil {
		tb.Fatalf("reading the memory of process %d: %v", pid, err)
	}
	return bytes
}

func readAnonymousMemory(pid int) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	var kibibytes int64
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	_, err = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10, err
}

// WatchMemory samples the AnonymousMemory of the running nodes. The returned function stops the
// sampling, and returns the highest sample of any node.
func (c *Cluster) WatchMemory() (peak func() int64) {
	var pids []int
	for _, n := range c.Live() {
		pids = append(pids, n.PID())
	}
	ctx, stop := context.WithCancel(c.tb.Context())
	result := make(chan int64, 1)
	go func() {
		var most int64
		for watching := true; watching; time.Sleep(10 * time.Millisecond) {
			watching = ctx.Err() == nil
			for _, pid := range pids {
				bytes, _ := readAnonymousMemory(pid) // the node may have ended
				most = max(most, bytes)
			}
		}
		result <- most
	}()
	return func() int64 {
		stop()
		return <-result
	}
}

// PID is that of a running node's process.
func (n *Node) PID() int { return n.process.cmd.Process.Pid }

// Memory is the AnonymousMemory of a running node.
func (n *Node) Memory() int64 {
	n.cluster.tb.Helper()
	return AnonymousMemory(n.cluster.tb, n.PID())
}

// DirSize returns the size of the node's files. It ignores a file that is deleted meanwhile.
func (n *Node) DirSize() (size int64) {
	_ = filepath.Walk(n.Dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}
