package readindex

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/internal/simnet"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// A testHost is a member of a cluster that has formed.
type testHost peer.ID

func (h testHost) Greet() peer.Greeting           { return peer.Greeting{ID: peer.ID(h), Cluster: "ours"} }
func (testHost) Adopt(string)                     {}
func (testHost) Refused(string, peer.ID, peer.ID) {}
func (testHost) Listing(peer.ID) peer.Listing     { return peer.Listing{} }
func (testHost) CheckListing(peer.Listing)        {}

func newNetwork(t *testing.T, links *simnet.Network, id peer.ID) (*peer.Network, peer.Endpoint) {
	t.Helper()
	host := links.Boot(id.Name())
	ln, err := host.Listen(1)
	if err != nil {
		t.Fatal(err)
	}
	network := peer.New(ln, peer.Config{Host: testHost(id), Dial: host.Dial, Timeout: time.Second, Logger: slog.New(slog.DiscardHandler)})
	t.Cleanup(network.Close)
	return network, peer.Endpoint{ID: id, Addr: ln.Addr().String()}
}

func TestAFollowerGivesUpADirectConnectionThatHasGoneSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		links := simnet.New(1)
		follower, _ := newNetwork(t, links, "n1/a")
		leader, at := newNetwork(t, links, "n2/b")
		wire.Confirm.Handle(leader, func(wire.TermAck) wire.ReadIndex { return wire.ReadIndex{Term: 5} })
		wire.DirectConfirm.Handle(leader, func(peer.ID, uint64) wire.FixedReadIndex {
			<-t.Context().Done()
			return wire.FixedReadIndex{}
		})
		leader.Serve()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		local := &Issuer{PeerTimeout: time.Second}
		ask := Asker(follower, local)

		// The first round dials, the second finds the connection silent, and the third has none.
		for round, wait := range []time.Duration{0, local.PeerTimeout, 0} {
			began := time.Now()
			index := ask(members.View{Leader: at, Term: 5, Ctx: ctx}, wire.TermAck{Term: 5})
			if took := time.Since(began).Truncate(local.PeerTimeout); index.Term != 5 || took != wait {
				t.Fatalf("round %d: got %+v after %v, want an index after %v", round+1, index, took, wait)
			}
			local.Wait()
		}
	})
}
