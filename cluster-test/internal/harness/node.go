package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A Node is one member of a cluster. It stays the same Node when its process is restarted.
type Node struct {
	Name     string
	Addr     string // for clients
	PeerAddr string
	Dir      string

	// Changes to Binary, Flags, Env and MemoryCap take effect at the node's next start.

	// Binary is the executable that the node runs.
	Binary string
	// Flags and Env are added to the command line and the environment.
	Flags, Env []string
	// MemoryCap, if not 0, is the `ulimit -d` of the process, in bytes. Past it, the process dies.
	// It is ignored under the race detector, whose bookkeeping would pass any cap.
	MemoryCap uint64
	// MayCrash lets the node's process die at any moment, without failing a wait or a signal.
	MayCrash bool
	// Disk and Syncs are nil until MountDisk and InterceptSyncs.
	Disk  *Disk
	Syncs *Syncs

	cluster     *Cluster
	joinThrough []*Node // the members in its --join; none for a founder
	firstAddr   string  // its peer address in the others' flags; empty unless it has moved
	proxy       *proxy  // nil unless the cluster is Proxied
	log         *os.File
	process     *process // nil while the test knows the node to be down
	paused      bool
}

func (n *Node) String() string { return n.Name }

// Running reports whether the node has been started and not stopped. It may be paused.
func (n *Node) Running() bool { return n.process != nil }

// Launch starts the node's process, and waits for nothing.
func (n *Node) Launch() {
	n.cluster.tb.Helper()
	n.serve(n.Dir, n.membershipFlags()...)
}

func (n *Node) serve(dir string, membership ...string) {
	n.cluster.tb.Helper()
	args := []string{"serve", "--id", n.Name, "--dir", dir, "--listen", n.Addr, "--peer-listen", n.PeerAddr, "--enable-debug-command"}
	args = append(args, membership...)
	if Race() {
		// The race detector makes a large command about seven times slower, and several clusters
		// share the processors. A test's own flag comes later, and so overrides this one.
		args = append(args, "--request-timeout=25s")
	}
	n.launch(append(args, n.Flags...)...)
}

func (n *Node) launch(args ...string) {
	c := n.cluster
	c.tb.Helper()
	if n.Running() {
		c.tb.Fatalf("%s is already running", n)
	}
	n.note("tenure " + strings.Join(args, " "))
	program := n.Binary
	if n.MemoryCap > 0 && !Race() {
		script := fmt.Sprintf(`ulimit -d %d && exec "$0" "$@"`, n.MemoryCap>>10)
		program, args = "sh", append([]string{"-c", script, n.Binary}, args...)
	}
	start := func() (err error) {
		n.process, err = c.group.start(n.log, n.Env, program, args...)
		return err
	}
	var err error
	if n.Syncs != nil {
		err = n.Syncs.intercept(start)
	} else {
		err = start()
	}
	if err != nil {
		c.tb.Fatalf("starting %s: %v", n, err)
	}
}

// Start launches the node and waits until it answers INFO. It may not be ready yet.
func (n *Node) Start() {
	n.cluster.tb.Helper()
	n.Launch()
	n.waitAnswer()
}

func (n *Node) waitAnswer() {
	n.cluster.tb.Helper()
	n.WaitInfo("to answer", func(Info) bool { return true })
}

// Kill is kill -9. It returns once the process is gone.
func (n *Node) Kill() {
	n.cluster.tb.Helper()
	n.Signal(syscall.SIGKILL)
	n.Wait()
}

// KillIfAlive is Kill for a node that may have exited, as on a full disk. It returns the exit status.
func (n *Node) KillIfAlive() int {
	n.cluster.tb.Helper()
	n.note("kill, if alive")
	_ = n.process.cmd.Process.Kill() // Wait reports a process that lives on
	return n.Wait()
}

// Terminate sends SIGTERM, and fails the test unless the node exits with status 0.
func (n *Node) Terminate() {
	n.cluster.tb.Helper()
	n.Signal(syscall.SIGTERM)
	if status := n.Wait(); status != 0 {
		n.cluster.tb.Fatalf("%s exited with status %d on SIGTERM", n, status)
	}
}

// Restart kills the node and starts it again.
func (n *Node) Restart() {
	n.cluster.tb.Helper()
	n.Kill()
	n.Start()
}

// Pause stops the process with SIGSTOP, as a suspended machine or a very long stall would. It returns once all threads have
// stopped.
func (n *Node) Pause() {
	n.cluster.tb.Helper()
	n.Signal(syscall.SIGSTOP)
	if !n.paused && !n.MayCrash { // the wait would take the exit status of a process that dies instead
		awaitStop(n.cluster.tb, n.process.cmd.Process.Pid)
	}
	n.paused = true
}

// Resume continues a paused process.
func (n *Node) Resume() {
	n.cluster.tb.Helper()
	n.Signal(syscall.SIGCONT)
	n.paused = false
}

// Erase removes the data directory of a node that is down.
func (n *Node) Erase() {
	tb := n.cluster.tb
	tb.Helper()
	if n.Running() {
		tb.Fatalf("cannot erase %s while it runs", n)
	}
	n.note("erase")
	if err := os.RemoveAll(n.Dir); err != nil {
		tb.Fatal(err)
	}
}

// Recover runs `tenure recover` on the data directory of a node that is down.
func (n *Node) Recover() {
	c := n.cluster
	c.tb.Helper()
	n.launch("recover", "--id", n.Name, "--dir", n.Dir, "--peers", n.PeersFlag(), "--yes")
	if status := n.Wait(); status != 0 {
		c.tb.Fatalf("tenure recover exited with status %d:\n%s", status, n.Log())
	}
}

// Skew offsets the node's wall clock from the true time, until the node restarts.
func (n *Node) Skew(offset time.Duration) {
	n.cluster.tb.Helper()
	n.note("skew " + offset.String())
	n.Expect(fmt.Sprint("DEBUG CLOCK-SKEW ", offset.Milliseconds()), "OK")
}

// Signal sends a signal to the node's process.
func (n *Node) Signal(signal syscall.Signal) {
	tb := n.cluster.tb
	tb.Helper()
	if !n.Running() {
		tb.Fatalf("cannot signal %s: it is down", n)
	}
	n.note("signal: " + signal.String())
	err := n.process.cmd.Process.Signal(signal)
	if n.MayCrash && errors.Is(err, os.ErrProcessDone) {
		return
	}
	if err != nil {
		tb.Fatalf("signalling %s: %v", n, err)
	}
}

// Exited reports whether a running node's process has ended. Wait collects it.
func (n *Node) Exited() bool { return n.Running() && n.process.exited() }

// Wait waits for the process to exit, and returns its status: -1 if a signal ended it.
func (n *Node) Wait() int {
	n.cluster.tb.Helper()
	select {
	case <-n.process.done:
	case <-time.After(Timeout):
		n.cluster.tb.Fatalf("%s has not exited after %v", n, Timeout)
	}
	state := n.process.cmd.ProcessState
	n.note(state.String())
	n.process, n.paused = nil, false
	return state.ExitCode()
}

func newNode(c *Cluster, name string, flags []string) *Node {
	c.tb.Helper()
	path := filepath.Join(c.Dir, name)
	for exists(path + ".log") {
		path += "+" // this node replaces an earlier one of the same name
	}
	log, err := os.OpenFile(path+".log", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		c.tb.Fatal(err)
	}
	return &Node{
		Name: name, Addr: FreeAddr(c.tb), PeerAddr: FreeAddr(c.tb), Dir: path,
		Binary: c.options.Binary, Flags: flags, cluster: c, log: log,
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// close kills the node, and fails the test if the node ever crashed.
func (n *Node) close() {
	tb := n.cluster.tb
	tb.Helper()
	defer n.log.Close()
	if n.Exited() {
		log := n.Log()
		tb.Errorf("%s ended by itself (%v). Its log ends:\n%s", n, n.process.cmd.ProcessState, log[max(0, len(log)-1000):])
	} else if n.Running() {
		n.Kill()
	}
	if report := crash.FindString(n.wholeLog()); report != "" && !n.MayCrash {
		tb.Errorf("the log of %s has:\n%s", n, report)
	}
}
