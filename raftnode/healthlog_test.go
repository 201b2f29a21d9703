package raftnode

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm"
)

func TestTheLogSaysWhyExpiriesAreHeld(t *testing.T) {
	for _, test := range []struct {
		stats       fsm.Stats
		full, unfit bool
	}{
		{stats: fsm.Stats{OutboxExpiries: 1}},
		{stats: fsm.Stats{HeldExpiries: 2}, full: true},
		{stats: fsm.Stats{HeldExpiries: 2, UnfitExpiries: 2, UnfitFeed: "done"}, unfit: true},
		{stats: fsm.Stats{HeldExpiries: 3, UnfitExpiries: 2, UnfitFeed: "done"}, full: true, unfit: true},
	} {
		var out strings.Builder
		newHealthLog(Config{Logger: slog.New(slog.NewTextHandler(&out, nil))}, false).logFeeds(test.stats)
		log := out.String()
		if strings.Contains(log, "feed is full") != test.full || strings.Contains(log, "feed=done held=2") != test.unfit {
			t.Errorf("with %d expiries held, and %d for an unfit key, the log has %q", test.stats.HeldExpiries, test.stats.UnfitExpiries, log)
		}
	}
}
