package target

import (
	"context"
	"errors"
	"fmt"

	"github.com/tenuredb/tenure/internal/notify"
)

// A shardWriter is the part of a [Writer] for one shard.
type shardWriter struct {
	shard  *shard
	run    string
	queue  *queue
	outage notify.Value[error]
}

// keepSending sends what is queued, until ctx ends or the shard refuses something.
func (w *shardWriter) keepSending(ctx context.Context) error {
	for failures := 0; ; failures++ {
		o := w.shard.route()
		conn, err := dial(ctx, o, w.shard.id)
		if err == nil {
			s := sender{shardWriter: w, conn: conn}
			err = s.serve(ctx)
			if _, final := errors.AsType[finalError](err); final || !isOutage(err) {
				return err
			}
			if s.applied {
				failures = 0
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		w.outage.Store(w.shard.blame(fmt.Errorf("writing to %s: %w", o.Addr, err)))
		if err := w.shard.failOver(ctx, o.Addr, failures); err != nil {
			return err
		}
	}
}
