package resp

import (
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
)

func TestHeldFollowsWhatAnUnfinishedCommandKeepsAlive(t *testing.T) {
	const size = 1_000_000
	f := NewFramer(command.DefaultLimits(), 100)
	feed := func(chunk string) {
		t.Helper()
		_, err := f.Feed(nil, chunk)
		if err != nil {
			t.Fatal(err)
		}
	}
	feed("*9\r\n$1000000\r\n")
	for range size / 1000 {
		feed(strings.Repeat("x", 1000))
	}
	if held := f.Held(); held < size || held > size+size/50 {
		t.Errorf("%d bytes are held for an argument of %d", held, size)
	}

	// The long argument is copied out of its chunk, which the short one keeps alive.
	feed("\r\n$1\r\ny\r\n$1000000\r\n" + strings.Repeat("x", size))
	if held := f.Held(); held < 3*size {
		t.Errorf("%d bytes are held for two arguments and a chunk, each of %d", held, size)
	}
}
