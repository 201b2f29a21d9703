package chunked

import (
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
)

// The strings reach four levels, which is more than the tests of the commands can afford.
func TestPatchesFollowAModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	nearBoundary := func() int { return max(0, 1<<(7+4*rng.IntN(4))*rng.IntN(3)+rng.IntN(3)-1) }
	for round := range 40 {
		want := []byte(strings.Repeat("x", nearBoundary()))
		s := Of(string(want))
		for step := range 12 {
			offset := []int{nearBoundary(), len(want), rng.IntN(len(want) + 1)}[rng.IntN(3)]
			patch := strings.Repeat("abcdefg", 10_000)[step:][:min(nearBoundary(), 66_000)]
			s = s.Patch(offset, patch)
			want = append(want, make([]byte, max(offset+len(patch)-len(want), 0))...)
			copy(want[offset:], patch)

			start := rng.IntN(len(want) + 1)
			end := start + rng.IntN(min(len(want)-start, 70_000)+1)
			if s.Len() != len(want) || s.Copy(start, end) != string(want[start:end]) {
				t.Fatalf("round %d, step %d: the length or the bytes from %d to %d differ", round, step, start, end)
			}
		}
		if s.String() != string(want) || !s.Equal(string(want)) {
			t.Fatalf("round %d: the bytes differ", round)
		}
	}
}

// allocatedBy returns the bytes that f allocates. The count includes the runtime's own, such as
// several kilobytes when it starts a thread, so this takes the least of a few calls.
func allocatedBy(f func()) int {
	least := math.MaxInt
	for range 5 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		f()
		runtime.ReadMemStats(&after)
		least = min(least, int(after.TotalAlloc-before.TotalAlloc))
	}
	return least
}

// The limit on the memory of a transaction's replies rests on PatchBytes.
func TestPatchBytesIsCloseToWhatPatchAllocates(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	for _, s := range []String{{}, Of(long[:3000]), Of(long), Of(long).Patch(1<<20, "y")} {
		for _, offset := range []int{0, chunkSize - 1, s.Len(), s.Len() + chunkSize, 400 << 20} {
			for _, size := range []int{1, 2, chunkSize, 200_000} {
				got := allocatedBy(func() { runtime.KeepAlive(s.Patch(offset, long[:size])) })
				stated := s.PatchBytes(offset, size)
				if got > stated+stated/4+128 {
					t.Errorf("%d bytes at %d of %d allocate %d, but %d are stated", size, offset, s.Len(), got, stated)
				}
			}
		}
	}
}
