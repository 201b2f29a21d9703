package harness

import "golang.org/x/sys/unix"

// LimitFileSize makes the node's process fail every write past that offset in any file, until
// the node restarts. Unlike a [Disk], it works on a machine without user namespaces.
func (n *Node) LimitFileSize(bytes uint64) {
	limit := unix.Rlimit{Cur: bytes, Max: bytes}
	if err := unix.Prlimit(n.process.cmd.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil); err != nil {
		n.cluster.tb.Fatal(err)
	}
}
