package reader

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/simcluster"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

func TestAReadWaitsForItsIndexAndSettlesWhatLooksExpired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		driver, applied := fsmtest.New(1000), new(notify.Value[fsm.Progress])
		leadership := members.NewLeadership(t.Context(), "self", slog.New(slog.DiscardHandler))
		leadership.Set(peer.Endpoint{ID: "self"}, 1)
		index := wire.ReadIndex{Term: 1, Index: driver.Machine.Progress().Index + 1, At: fsm.Moment{Time: 1100}}
		r := New(Env{
			Machine: driver.Machine, Applied: applied, Leadership: leadership, Limits: command.DefaultLimits(),
			GatherUses:     func(context.Context, fsm.Pipeline) bool { return false },
			AwaitReadIndex: func(context.Context, time.Time) (wire.ReadIndex, error) { return index, nil },
			SettleLocally: func(_ context.Context, index wire.ReadIndex) wire.ReadIndex {
				driver.Do("PERSIST", "k") // a renewal that was in flight
				return index
			},
		})
		time.AfterFunc(time.Millisecond, func() {
			driver.Do("SET", "k", "v", "PX", "50")
			applied.Store(driver.Machine.Progress())
		})
		replies, err := r.Read(t.Context(), time.Now().Add(time.Second), fsm.Pipeline{Calls: simcluster.Calls(t, "GET k")}, nil)
		if err != nil || replies[0].Text != "v" {
			t.Errorf("got %v, %v", replies, err)
		}
	})
}
