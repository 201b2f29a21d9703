package notify

import (
	"testing"
	"testing/synctest"
)

func TestAClosingGroupWaitsAndStartsNothingMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g Group
		release, closed := NewSignal(), NewSignal()
		g.Go(func() {
			<-release
			g.Go(func() { t.Error("a goroutine was started after Close") })
		})
		go func() {
			g.Close()
			closed.Send()
		}()
		synctest.Wait()
		if len(closed) > 0 {
			t.Error("Close has returned while a goroutine runs")
		}
		release.Send()
		<-closed
	})
}
