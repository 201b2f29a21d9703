package bench

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// A residency is the bytes of RAM that a process holds, in or outside of a heap. It leaves out the
// pages of files, which the kernel can take back. Reading it needs Linux.
type residency struct {
	own int64
	// withChildren counts a page once, even if the process shares it with a child that it has forked.
	withChildren int64
}

func readResidency(pid int) (residency, error) {
	// In this order, a child that begins or ends meanwhile cannot make a page count twice.
	children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid))
	if err != nil {
		return residency{}, err
	}
	r, err := readRollup(fmt.Sprint(pid))
	if err != nil {
		return residency{}, err
	}
	for child := range strings.FieldsSeq(string(children)) {
		theirs, err := readRollup(child)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ESRCH) {
			return residency{}, err
		}
		r.withChildren += theirs.withChildren
	}
	return r, nil
}

// readRollup reads the residency of one process. Its withChildren has only this process's share of each page.
func readRollup(pid string) (residency, error) {
	rollup, err := os.ReadFile("/proc/" + pid + "/smaps_rollup")
	if err != nil {
		return residency{}, err
	}
	var anonymous, anonymousShare, sharedMemory int64
	for name, kibibytes := range map[string]*int64{"Anonymous": &anonymous, "Pss_Anon": &anonymousShare, "Pss_Shmem": &sharedMemory} {
		_, rest, _ := strings.Cut(string(rollup), "\n"+name+":")
		if _, err := fmt.Sscan(rest, kibibytes); err != nil {
			return residency{}, fmt.Errorf("reading %s of process %s: %w", name, pid, err)
		}
	}
	return residency{(anonymous + sharedMemory) << 10, (anonymousShare + sharedMemory) << 10}, nil
}

// peakResidency returns the highest of each figure while f runs.
func peakResidency(b *testing.B, pid int, f func()) (peak residency) {
	b.Helper()
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	var sampler errgroup.Group
	sampler.Go(func() error {
		for sampling := true; sampling; time.Sleep(20 * time.Millisecond) {
			sampling = ctx.Err() == nil
			r, err := readResidency(pid)
			if err != nil {
				return err
			}
			peak = residency{max(peak.own, r.own), max(peak.withChildren, r.withChildren)}
		}
		return nil
	})
	f()
	stop()
	must(b, sampler.Wait())
	return peak
}
