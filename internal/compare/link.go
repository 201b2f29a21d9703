package compare

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/follow/target"
	"github.com/tenuredb/tenure/internal/importer"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/replid"
)

const (
	// longestCatchUp is how long one look waits for the cluster to apply what the source showed, and
	// longestStall how long it waits while the cluster applies nothing.
	longestCatchUp, longestStall = 30 * time.Second, 5 * time.Second
	// statusInterval is the pause between two questions about that.
	statusInterval = 5 * time.Millisecond
)

// A link is the replication between the two sides, if there is any.
type link struct {
	source *importer.Dataset
	target importer.FollowingReader
	warn   func(string)

	following bool // the target follows the source, and has caught up whenever it was waited for
	followed  bool // the target follows the source, or did until its latest run ended
	reversed  bool // the source is, or was, a replica of the target
	inStep    bool // one side is replicating the other
}

// A position is how far a server has got in a stream of writes.
type position struct {
	id, formerID string
	offset       int64
	linked       bool // it is a replica whose link is up
}

func readPositions(ctx context.Context, source *importer.Dataset) (positions []position, _ error) {
	err := source.AskEach(ctx, func(_ int, client *redis.Client) error {
		info, err := client.InfoMap(ctx, "replication").Result()
		section := info["Replication"]
		offset, _ := strconv.ParseInt(section["master_repl_offset"], 10, 64) // a proxy may not report it
		positions = append(positions, position{section["master_replid"], section["master_replid2"], offset, section["master_link_status"] == "up"})
		return err
	})
	return positions, err
}

// findLink fails if the target follows, but has no whole copy to compare.
func findLink(ctx context.Context, plan *importer.Plan, following importer.FollowingReader, warn func(string)) (*link, error) {
	l := &link{source: plan.Source, target: following, warn: warn}
	positions, err := readPositions(ctx, plan.Source)
	if err != nil {
		return nil, err
	}
	status, err := following.Read(ctx)
	if err != nil {
		return nil, err
	}
	first := positions[0]
	replicates := replid.IsOf(first.id, plan.TargetID())
	l.reversed = replicates || replid.IsOf(first.formerID, plan.TargetID())
	l.inStep = replicates && first.linked
	_, l.followed = backlog(status, positions)
	switch {
	case status.Mode == importer.ModeUnknown:
		warn("the target does not tell whether it follows the source. That needs cluster version 8, and a user with +import|status")
	case status.Mode != target.Following:
	case status.Failure != "":
		return nil, fmt.Errorf("the cluster's copy is no longer true: %s", status.Failure)
	case !status.Whole():
		return nil, errors.New("the cluster's first copy is not finished: compare when tenure import --follow shows its lag")
	case l.followed:
		l.following, l.inStep = true, true
	case !l.reversed:
		warn(fmt.Sprintf("the cluster follows %s, whose stream of writes is not this source's", status.From))
	}
	return l, nil
}

// backlog returns how many bytes of the streams up to positions the cluster has yet to apply. ok is false
// unless it has a whole copy from each of those streams.
func backlog(status target.Status, positions []position) (bytes int64, ok bool) {
	applied := map[string]int64{}
	for _, p := range status.Sources {
		applied[p.ID] = p.Offset
	}
	for _, p := range positions {
		offset, known := applied[p.id]
		if !known {
			offset, known = applied[p.formerID]
		}
		if !known {
			return 0, false
		}
		bytes += max(0, p.offset-offset)
	}
	return bytes, status.Whole()
}

// catchUp waits until the target has applied all that the source has shown so far, and reports whether it has. If
// the target does not follow, it returns at once. If the wait is in vain, it warns, and never waits again.
func (l *link) catchUp(ctx context.Context) (bool, error) {
	if !l.following {
		return false, nil
	}
	positions, err := readPositions(ctx, l.source)
	if err != nil {
		return false, err
	}
	began := time.Now()
	progressed, before := began, int64(0)
	for {
		status, err := l.target.Read(ctx)
		if err != nil {
			return false, err
		}
		behind, ok := backlog(status, positions)
		if behind != before {
			progressed, before = time.Now(), behind
		}
		switch {
		case !ok || status.Mode != target.Following:
			return l.giveUp("the cluster has stopped following the source, or has begun a new copy")
		case behind == 0:
			return true, nil
		case time.Since(progressed) > longestStall:
			return l.giveUp(fmt.Sprintf("the cluster is %d bytes behind the source, and has applied nothing for %v. Is tenure import --follow running?", behind, longestStall))
		case time.Since(began) > longestCatchUp:
			return l.giveUp(fmt.Sprintf("the cluster is more than %v behind the source", longestCatchUp))
		}
		if !notify.Sleep(ctx, statusInterval) {
			return false, ctx.Err()
		}
	}
}

func (l *link) giveUp(why string) (caughtUp bool, _ error) {
	l.following, l.inStep = false, false
	l.warn(why)
	return false, nil
}
