package transport

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"
)

func TestALargeAppendIsDroppedOnceItsSenderHasGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		busy := &Transport{node: new(fakeNode), inbox: newInbox(t.Context().Done()), ctx: ctx}
		failure := make(chan error, 1)
		go func() {
			_, err := busy.ServeLargeAppend(raft.AppendEntriesRequest{Entries: []*raft.Log{{}}}, []byte("data"))
			failure <- err
		}()
		select {
		case err := <-failure:
			if err == nil {
				t.Error("an append that Raft never saw was answered")
			}
		case <-time.After(ioTimeout + time.Second):
			t.Error("the append still waits, and the leader has sent it again")
		}
	})
}
