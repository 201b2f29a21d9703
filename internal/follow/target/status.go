package target

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

// A Mode says whether the cluster follows, or else how its latest run ended.
type Mode string

// The modes.
const (
	Off       Mode = "off"
	Following Mode = "following"
	CutOver   Mode = "cut-over"
	Aborted   Mode = "aborted"
)

// A Position is a place in a source's stream of writes.
type Position struct {
	ID     string // the replication ID, or empty while the source's copy is not whole
	Offset int64
	DB     int // the database that the stream has selected there
}

// Status is the reply to IMPORT STATUS, or the [Merge] of those of all shards.
type Status struct {
	Mode      Mode
	From, Run string
	Serial    int64
	Failure   string              // why the copy is no longer true, if it is not
	Sources   map[string]Position // by name
	AppliedAt time.Time

	Request string // the token of a request to cut over that is live and unanswered
	Refused string // the token of the latest request that was refused
	Refusal string // why

	shards []Status // from which it was merged
}

// Merge makes one status of those of all shards. The first shard's mode, run and request stand for the cluster.
// Each position is that of the shard which is furthest behind, and the serial is the sum of all.
func Merge(shards []Status) Status {
	merged := shards[0]
	merged.Sources, merged.shards = maps.Clone(merged.Sources), shards
	for _, s := range shards[1:] {
		merged.Failure = cmp.Or(merged.Failure, s.Failure)
		merged.Serial += s.Serial
		if s.AppliedAt.Before(merged.AppliedAt) {
			merged.AppliedAt = s.AppliedAt
		}
		// A shard that has yet to begin still has the positions of an earlier import.
		if merged.Mode == Following && s.Mode != Following || len(s.Sources) != len(merged.Sources) {
			clear(merged.Sources)
		}
		for name, position := range merged.Sources {
			if own := s.Sources[name]; own.ID == "" || position.ID != "" && own.Offset < position.Offset {
				merged.Sources[name] = own
			}
		}
	}
	return merged
}

// AnyShardFollows reports whether some shard is in following mode. That outlasts the cluster's mode, if a tool was
// stopped while it ended the mode on one shard after another.
func (s Status) AnyShardFollows() bool {
	return s.Mode == Following || slices.ContainsFunc(s.shards, Status.AnyShardFollows)
}

// WasCutOverFrom reports whether the cluster, or any shard, has been cut over from that address.
func (s Status) WasCutOverFrom(from string) bool {
	return s.Mode == CutOver && s.From == from || slices.ContainsFunc(s.shards, func(own Status) bool { return own.WasCutOverFrom(from) })
}

func (s Status) followsBy(run string) bool { return s.Mode == Following && s.Run == run }

// HasOneHistory reports whether all shards have each source under the same replication ID. If not, some may
// still have an earlier copy than the others.
func (s Status) HasOneHistory() bool {
	return !slices.ContainsFunc(s.shards, func(own Status) bool {
		return !maps.EqualFunc(own.Sources, s.Sources, func(a, b Position) bool { return a.ID == b.ID })
	})
}

// Whole reports whether the cluster holds a whole copy of its sources, as they were at some time.
func (s Status) Whole() bool {
	for _, position := range s.Sources {
		if position.ID == "" {
			return false
		}
	}
	return len(s.Sources) > 0 && s.Failure == ""
}

var errBadStatus = errors.New("its reply to IMPORT is not understood")

// ReadStatus asks one node for the status, once, with a client that speaks RESP2.
func ReadStatus(ctx context.Context, client *redis.Client) (Status, error) {
	return parseStatus(client.Do(ctx, "IMPORT", "STATUS"))
}

// parseStatus reads the status in RESP2, where a map is a list of names and values.
func parseStatus(answer *redis.Cmd) (Status, error) {
	if answer.Err() != nil {
		return Status{}, answer.Err()
	}
	reply, _ := answer.Slice()
	fields := map[string]any{}
	for ; len(reply) >= 2; reply = reply[2:] {
		name, _ := reply[0].(string)
		fields[name] = reply[1]
	}
	understood := true
	text := func(name string) string { return as[string](fields[name], &understood) }
	s := Status{
		Mode: Mode(text("mode")), From: text("from"), Run: text("run"), Failure: text("failure"),
		Request: text("request"), Refused: text("refused"), Refusal: text("refusal"),
		Serial:    as[int64](fields["serial"], &understood),
		AppliedAt: time.UnixMilli(as[int64](fields["applied-at"], &understood)),
		Sources:   map[string]Position{},
	}
	for _, item := range as[[]any](fields["sources"], &understood) {
		parts := as[[]any](item, &understood)
		if len(parts) < 4 {
			return s, errBadStatus
		}
		s.Sources[as[string](parts[0], &understood)] = Position{
			as[string](parts[1], &understood), as[int64](parts[2], &understood), int(as[int64](parts[3], &understood)),
		}
	}
	if !understood {
		return s, errBadStatus
	}
	return s, nil
}

// as returns a part of a reply, and clears understood if that is not a T.
func as[T string | int64 | []any](part any, understood *bool) T {
	value, ok := part.(T)
	*understood = *understood && ok
	return value
}
