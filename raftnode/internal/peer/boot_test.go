package peer

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/internal/simnet"
)

// A simNode is a Network on a simulated host. It holds back the answers of double, except for 0.
type simNode struct {
	*Network
	host *simnet.Host
	at   Endpoint
}

func bootNode(t *testing.T, network *simnet.Network, id ID, boot uint64) simNode {
	t.Helper()
	host := network.Boot(id.Name())
	ln, err := host.Listen(1)
	if err != nil {
		t.Fatal(err)
	}
	n := New(ln, Config{
		Host: testHost{self: Greeting{ID: id, Cluster: "ours"}}, Boot: boot, Dial: host.Dial, Timeout: time.Second, Logger: slog.New(slog.DiscardHandler),
	})
	double.Handle(n, func(number int) int {
		if number != 0 {
			<-t.Context().Done()
		}
		return twice(number)
	})
	n.Serve()
	t.Cleanup(n.Close)
	return simNode{n, host, Endpoint{ID: id, Addr: ln.Addr().String()}}
}

func TestACallToAPeerThatLostPowerEndsAtItsNextHandshake(t *testing.T) {
	for name, connect := range map[string]func(ctx context.Context, caller, rebooted simNode) error{
		"it dials": func(ctx context.Context, caller, rebooted simNode) error {
			return rebooted.Connect(ctx, caller.at, Bulk)
		},
		"it is dialled": func(ctx context.Context, caller, rebooted simNode) error {
			return caller.Connect(ctx, rebooted.at, Bulk)
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			network := simnet.New(1)
			caller, callee := bootNode(t, network, "n1/a", 1), bootNode(t, network, "n2/b", 1)
			ended := make(chan error, 1)
			go func() {
				_, err := double.Call(t.Context(), caller.Network, callee.at, 1)
				ended <- err
			}()
			time.Sleep(10 * time.Millisecond)
			if err := callee.Connect(t.Context(), caller.at, Service); err != nil {
				t.Fatal(err)
			}
			callee.host.PowerOff()
			rebooted := bootNode(t, network, "n2/b", 2)
			synctest.Wait()
			if len(ended) > 0 {
				t.Fatalf("%s: the call ended before any new process had connected: %v", name, <-ended)
			}

			if err := connect(t.Context(), caller, rebooted); err != nil {
				t.Fatal(err)
			}
			synctest.Wait()
			if len(ended) == 0 || <-ended == nil {
				t.Errorf("%s: the call has not failed", name)
			}
			if _, err := double.Call(t.Context(), caller.Network, rebooted.at, 0); err != nil {
				t.Errorf("%s: the next call: %v", name, err)
			}
		})
	}
}
