package uses

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/clock"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

func TestUsesWaitForTheEntryThatCreatesTheirKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, applied := fsmtest.New(1000), new(notify.Value[fsm.Progress])
		d.Do("CONFIG", "SET", "maxmemory-policy", "allkeys-lfu", "lfu-log-factor", "0")
		applied.Store(d.Machine.Progress())
		x := New(Env{Machine: d.Machine, Applied: applied, Clock: clock.New("n1", clock.System())})
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go x.Record(ctx)

		// One message is being recorded, and those that do not fit behind it are dropped.
		for range 2 * maxReceived {
			x.receive(wire.UsedKeys{Keys: []fsm.KeyHash{fsm.HashKey(0, "k")}, Index: applied.Load().Index + 1})
			synctest.Wait()
		}
		d.Do("SET", "k", "v")
		applied.Store(d.Machine.Progress())
		synctest.Wait()
		const ofNewKey = 5
		if got, want := d.Do("OBJECT", "FREQ", "k").Int, int64(ofNewKey+1+maxReceived); got != want {
			t.Errorf("the frequency is %d, want %d", got, want)
		}
	})
}
