package protocol

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/protocol/internal/clientio"
)

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // which empties the pools
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestAnIdleConnectionKeepsNoBuffer(t *testing.T) {
	// The bound includes the client's end, which has a buffer of 4 KiB.
	const clients, depth, most = 50, 2000, clientio.MinReadBuffer
	for name, last := range map[string]string{"idle": "", "subscribed": "SUBSCRIBE news\n", "blocked": "WAIT 9 0\n"} {
		t.Run(name, func(t *testing.T) {
			server := start(t, Config{}, newFakeNode())
			before := liveHeap()
			var all []*testClient
			for range clients {
				c := server.dial(t)
				c.send(strings.Repeat("ECHO 0123456789abcdef\n", depth))
				c.skip(depth * len("$16\r\n0123456789abcdef\r\n"))
				c.send(last)
				all = append(all, c)
			}
			eventually(t, "the connections hold little", func() bool { return liveHeap()-before < clients*most })
			runtime.KeepAlive(all)
		})
	}
}

func TestAConnectionKeepsItsStateWhileIdle(t *testing.T) {
	server := start(t, Config{}, newFakeNode())
	c := server.dial(t)
	c.converse("SELECT 1", "+OK", "SET k 1", "+OK", "MULTI", "+OK", "INCR k", "+QUEUED")
	c.send("*1\r\n$4\r\nEX")
	time.Sleep(3 * clientio.IdleAfter)
	c.send("EC\r\n")
	c.expect("*1 :2")
}
