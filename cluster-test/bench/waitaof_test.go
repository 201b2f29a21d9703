package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/internal/resptest"
)

// waitForSync returns the commands that wait until the master and a replica have synced a client's writes.
//
// Each of the two makes the master ask its replicas how far they are. A replica answers the first
// question before it syncs. Without the second, a lone client would wait up to a second for the
// replica's next regular report.
func waitForSync(timeout string) [][]string {
	return [][]string{{"WAIT", "1", timeout}, {"WAITAOF", "1", "1", timeout}}
}

// awaitSyncingReplicas waits until both have begun their append-only files.
func (d deployment) awaitSyncingReplicas() {
	conn := d.dial(d.leader)
	await(d.b, "the replicas to sync", func() bool {
		replies, err := conn.Pipeline(resptest.Split("SET warm up", "WAIT 2 50", "WAITAOF 1 2 50")...)
		must(d.b, err)
		return len(replies[2].Items) == 2 && replies[2].Items[1].Int == 2
	})
}

// sendWithWaitAOF is send with waitForSync at the end of each pipeline, which redis-benchmark cannot do.
// It works as that tool does, so as to leave as much of the processors to the servers: it changes the
// keys within one encoded request, and decodes no reply.
func (w workload) sendWithWaitAOF(d deployment) speed {
	d.b.Helper()
	commands := slices.Concat(slices.Repeat([][]string{strings.Fields(w.command)}, w.pipeline), waitForSync("0"))
	d.awaitSyncingReplicas()
	conns := make([]net.Conn, w.clients)
	for i := range conns {
		conns[i] = d.dial(d.leader).NetConn()
		must(d.b, conns[i].SetDeadline(time.Now().Add(patience)))
	}
	latencies := make([][]float64, w.clients)
	var sent atomic.Int64
	var clients errgroup.Group
	began := time.Now()
	for i, conn := range conns {
		clients.Go(func() error {
			request, replies := resptest.Encode(commands...), bufio.NewReader(conn)
			numbers := randomParts(request)
			for sent.Add(int64(w.pipeline)) <= int64(w.requests) {
				for _, number := range numbers {
					writeDigits(number, rand.IntN(w.keys))
				}
				sentAt := time.Now()
				if _, err := conn.Write(request); err != nil {
					return err
				}
				if err := readSyncedReplies(replies, w.pipeline); err != nil {
					return err
				}
				latencies[i] = append(latencies[i], milliseconds(time.Since(sentAt)))
			}
			return nil
		})
	}
	must(d.b, clients.Wait())
	took, all := time.Since(began), slices.Concat(latencies...)
	return speed{float64(len(all)*w.pipeline) / took.Seconds(), percentile(all, 50), percentile(all, 99)}
}

// randomParts returns each randomPart of a request, as a slice of the request.
func randomParts(request []byte) (parts [][]byte) {
	for {
		i := bytes.Index(request, []byte(randomPart))
		if i < 0 {
			return parts
		}
		parts = append(parts, request[i:i+len(randomPart)])
		request = request[i+len(randomPart):]
	}
}

func writeDigits(digits []byte, n int) {
	for i := range slices.Backward(digits) {
		digits[i] = '0' + byte(n%10)
		n /= 10
	}
}

// syncedReplies are the lines that may answer waitForSync: the replicas that have the writes, and an
// array of whether the master has synced them and how many replicas have.
var syncedReplies = [][]string{{":1\r\n", ":2\r\n"}, {"*2\r\n"}, {":1\r\n"}, {":1\r\n", ":2\r\n"}}

// readSyncedReplies reads the replies to so many writes and to waitForSync, which must all have succeeded.
func readSyncedReplies(replies *bufio.Reader, writes int) error {
	expect := func(allowed ...string) error {
		line, err := replies.ReadSlice('\n')
		if err == nil && !slices.Contains(allowed, string(line)) {
			return fmt.Errorf("got the reply %q, want one of %q", line, slices.Clone(allowed))
		}
		return err
	}
	for range writes {
		// EXPIRE GT answers 0 for a key that it has already reached in this millisecond.
		if err := expect("+OK\r\n", ":1\r\n", ":0\r\n"); err != nil {
			return err
		}
	}
	for _, allowed := range syncedReplies {
		if err := expect(allowed...); err != nil {
			return fmt.Errorf("WAITAOF: %w", err)
		}
	}
	return nil
}

func TestOnlySyncedWritesCount(t *testing.T) {
	for replies, want := range map[string]bool{
		"+OK :1 *2 :1 :1 ":  true,
		":1 :2 *2 :1 :2 ":   true,
		"+OK :1 *2 :1 :0 ":  false,
		"+OK :1 *2 :0 :2 ":  false,
		"-ERR :1 *2 :1 :1 ": false,
		"+OK :1 -ERR ":      false,
		"+OK :1 *2 :1 ":     false,
	} {
		err := readSyncedReplies(bufio.NewReader(strings.NewReader(strings.ReplaceAll(replies, " ", "\r\n"))), 1)
		if (err == nil) != want {
			t.Errorf("the replies %q gave the error %v", replies, err)
		}
	}
}
