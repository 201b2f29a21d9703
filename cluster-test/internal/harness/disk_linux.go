package harness

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// A Disk is a small file system for one node, which survives the node's restarts. It is a tmpfs in
// a user namespace, and so needs no root. A shell keeps the namespace alive, and runs mount in it.
type Disk struct {
	tb         testing.TB
	mountPoint string // as the shell sees it
	root       string // as other processes see it
	size       uint64
	commands   io.Writer
	answers    *bufio.Reader
}

// MountDisk gives the node a disk of that size, and an empty directory on it.
func (n *Node) MountDisk(size uint64) error {
	d := &Disk{tb: n.cluster.tb, mountPoint: n.Dir, size: size}
	shell := exec.Command("sh")
	shell.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	commands, err := shell.StdinPipe()
	if err != nil {
		return err
	}
	answers, err := shell.StdoutPipe()
	if err != nil {
		return err
	}
	if err := shell.Start(); err != nil {
		return fmt.Errorf("making a user namespace: %w", err)
	}
	d.tb.Cleanup(func() {
		commands.Close()
		_ = shell.Wait() // each command's outcome has been checked
	})
	d.commands, d.answers = commands, bufio.NewReader(answers)
	d.root = fmt.Sprintf("/proc/%d/root%s", shell.Process.Pid, d.mountPoint)
	if err := os.Mkdir(d.mountPoint, 0o700); err != nil {
		return err
	}
	if err := d.mount(fmt.Sprint("size=", size)); err != nil {
		return err
	}
	n.Disk, n.Dir = d, filepath.Join(d.root, "data")
	return nil
}

func (d *Disk) mount(options string) error {
	// The current mount's options are ignored, because their user IDs are those outside the namespace.
	fmt.Fprintf(d.commands, "echo $(mount --options-mode ignore -t tmpfs -o %s tmpfs '%s' 2>&1)\n", options, d.mountPoint)
	complaint, err := d.answers.ReadString('\n')
	if err == nil && complaint != "\n" {
		err = fmt.Errorf("mounting a tmpfs with %s: %s", options, complaint)
	}
	return err
}

func (d *Disk) remount(options string) {
	d.tb.Helper()
	if err := d.mount("remount," + options); err != nil {
		d.tb.Fatal(err)
	}
}

// Used returns the bytes that the disk's files take.
func (d *Disk) Used() uint64 {
	d.tb.Helper()
	var fs unix.Statfs_t
	if err := unix.Statfs(d.root, &fs); err != nil {
		d.tb.Fatal(err)
	}
	return (fs.Blocks - fs.Bfree) * uint64(fs.Bsize)
}

func (d *Disk) filler() string { return filepath.Join(d.root, "filler") }

// Fill uses up the free space, as another program might, except for leave bytes.
func (d *Disk) Fill(leave uint64) {
	d.tb.Helper()
	// Shrinking the disk takes less memory than a large filler file would. The node may write
	// meanwhile, so the disk keeps some room, which a small filler file then takes.
	const room = 4 << 20
	d.remount(fmt.Sprint("size=", d.Used()+leave+room))
	err := os.WriteFile(d.filler(), make([]byte, room), 0o600)
	if err != nil && !errors.Is(err, syscall.ENOSPC) {
		d.tb.Fatal(err)
	}
}

// Free undoes Fill.
func (d *Disk) Free() {
	d.tb.Helper()
	d.remount(fmt.Sprint("size=", d.size))
	// The filler is emptied, because a removed file keeps its space while it is open. A process that a
	// parallel test started during Fill has it open until its exec.
	if err := os.WriteFile(d.filler(), nil, 0o600); err != nil {
		d.tb.Fatal(err)
	}
}

// MakeReadOnly remounts the disk read-only, as the kernel does after disk errors.
func (d *Disk) MakeReadOnly() {
	d.tb.Helper()
	d.remount("ro")
}
