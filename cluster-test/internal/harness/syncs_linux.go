package harness

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Syncs sees each fsync and fdatasync of a node's processes, and can delay it. The kernel
// reports them through a seccomp filter, so the product is unchanged, and no root is needed.
type Syncs struct {
	delay atomic.Int64

	mu    sync.Mutex
	paths []string
}

// InterceptSyncs sets the node's Syncs. It takes effect from the node's next start.
func (n *Node) InterceptSyncs() error {
	n.Syncs = new(Syncs)
	return n.Syncs.intercept(func() error { return nil })
}

// Delay makes each sync take that much longer.
func (s *Syncs) Delay(delay time.Duration) { s.delay.Store(int64(delay)) }

// Synced reports whether a file or directory was among the first that the node synced.
func (s *Syncs) Synced(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.paths, path)
}

// intercept calls start on a thread that has the filter, which a new process inherits.
func (s *Syncs) intercept(start func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // and never unlocked, so the thread ends with this goroutine
		listener, err := filterSyncs()
		if err == nil {
			go s.serve(listener)
			err = start()
		}
		done <- err
	}()
	return <-done
}

func filterSyncs() (listener *os.File, err error) {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return nil, err
	}
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // the number of the system call
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_FSYNC, Jt: 2},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_FDATASYNC, Jt: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return nil, fmt.Errorf("installing a seccomp filter: %w", errno)
	}
	return os.NewFile(fd, "seccomp"), nil
}

// The kernel's struct seccomp_notif and struct seccomp_notif_resp.
type (
	notification struct {
		id     uint64
		thread uint32
		_      [20]byte
		args   [6]uint64
	}
	response struct {
		id    uint64
		_     [12]byte
		flags uint32
	}
)

// serve lets each sync continue after the delay, until no process has the filter any more.
func (s *Syncs) serve(listener *os.File) {
	defer listener.Close()
	var delayed sync.WaitGroup
	defer delayed.Wait()
	fd := listener.Fd()
	for {
		waiting := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		if _, err := unix.Poll(waiting, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if waiting[0].Revents&unix.POLLIN == 0 {
			return
		}
		// Both calls fail if the process has been stopped or killed meanwhile.
		var call notification
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&call))); errno != 0 {
			continue
		}
		s.recordPath(call)
		delayed.Go(func() {
			time.Sleep(time.Duration(s.delay.Load()))
			goOn := response{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
			_, _, _ = unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&goOn)))
		})
	}
}

// maxPaths is how many synced paths are recorded. It is enough for those of a node's start.
const maxPaths = 100

func (s *Syncs) recordPath(call notification) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.paths) < maxPaths {
		path, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", call.thread, call.args[0]))
		s.paths = append(s.paths, path)
	}
}
