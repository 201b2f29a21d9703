package replicas

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"io"
	"sync"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/export"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/internal/notify"
)

// markBytes makes a mark of 40 hex digits, which is the length that a replica expects.
const markBytes = 20

// Refusal returns the reply to a SYNC or PSYNC that cannot be served now. On its code, Redis logs the cause, keeps its
// data, and asks again in a second. Any other code would make it try SYNC in the place of PSYNC.
func Refusal(cause error) error { return fmt.Errorf("NOMASTERLINK %w", cause) }

// A snapshot is the reply to SYNC or PSYNC, up to where the stream begins.
type snapshot struct {
	fork          *fsm.Machine
	reader        rdb.Release
	request       Request
	replicationID string
	done          func() // is called once the fork is no longer needed
}

func (s *snapshot) options() export.Options {
	r := &s.request
	return export.Options{Reader: s.reader, ForReplica: !r.snapshotOnly, Strict: true, OmitKeys: r.withoutKeys, OmitFunctions: r.withoutFunctions}
}

// send writes the reply, which may be a refusal. It reports what the snapshot could not hold.
func (s *snapshot) send(ctx context.Context, to io.Writer) (report export.Report, err error) {
	defer s.done()
	var length int64
	keepAliveDuring(ctx, to, func() { length, err = s.measure(ctx) })
	if err != nil {
		_, _ = fmt.Fprintf(to, "-%v\r\n", Refusal(err)) // the link ends either way
		return report, recurringError{err}
	}

	head, mark := fmt.Sprintf("$%d\r\n", length), ""
	if s.request.takesMark {
		var random [markBytes]byte
		rand.Read(random[:])
		mark = hex.EncodeToString(random[:])
		head = "$EOF:" + mark + "\r\n"
	}
	if s.request.PSync {
		head = "+FULLRESYNC " + s.replicationID + " 0\r\n" + head
	}
	if _, err := io.WriteString(to, head); err != nil {
		return report, err
	}
	report, err = s.fork.WriteRDB(to, s.options())
	if err == nil {
		_, err = io.WriteString(to, mark)
	}
	return report, err
}

// measure checks that the reader can take the data. It returns the length of the file, if the replica needs that.
func (s *snapshot) measure(ctx context.Context) (length int64, err error) {
	if s.request.takesMark {
		return 0, s.fork.CheckRDB(s.options())
	}
	counter := byteCounter{ctx: ctx}
	_, err = s.fork.WriteRDB(&counter, s.options())
	return counter.bytes, err
}

// keepAliveDuring sends empty lines, which a replica skips, for as long as work takes.
func keepAliveDuring(ctx context.Context, to io.Writer, work func()) {
	working, stop := context.WithCancel(ctx)
	var sending sync.WaitGroup
	sending.Go(func() {
		for notify.Sleep(working, pingInterval) {
			_, _ = io.WriteString(to, "\n") // what fails this write fails the next too
		}
	})
	work()
	stop()
	sending.Wait()
}

// A byteCounter discards what it counts, until ctx ends.
type byteCounter struct {
	ctx   context.Context
	bytes int64
}

func (c *byteCounter) Write(p []byte) (int, error) {
	c.bytes += int64(len(p))
	return len(p), c.ctx.Err()
}
