package importer

import (
	"context"

	"github.com/redis/go-redis/v9"

	follower "github.com/tenuredb/tenure/internal/follow/target"
	"github.com/tenuredb/tenure/internal/rediserr"
)

// ModeUnknown is the mode of a target that is too old to follow, or whose user may not ask.
const ModeUnknown follower.Mode = ""

// A FollowingReader asks the target whether it follows a source, and how far it has come.
type FollowingReader struct {
	shards  []targetShard
	clients []*redis.Client
}

// NewFollowingReader returns one that the caller must close.
func (p *Plan) NewFollowingReader(ctx context.Context) FollowingReader {
	return FollowingReader{p.shards, p.connectShards(ctx, 0)}
}

// Close closes the connections.
func (r FollowingReader) Close() { closeAll(r.clients) }

// Read asks every shard.
func (r FollowingReader) Read(ctx context.Context) (follower.Status, error) {
	statuses := make([]follower.Status, len(r.shards))
	for i, shard := range r.shards {
		status, err := follower.ReadStatus(ctx, r.clients[i])
		switch kind := rediserr.KindOf(err); {
		case kind == rediserr.UnknownCommand || kind == rediserr.NeedsUpgrade || kind.Denied():
			return follower.Status{Mode: ModeUnknown}, nil
		case err != nil:
			return status, shard.blame(err)
		}
		statuses[i] = status
	}
	return follower.Merge(statuses), nil
}

// ReadFollowing reads the status once.
func (p *Plan) ReadFollowing(ctx context.Context) (follower.Status, error) {
	reader := p.NewFollowingReader(ctx)
	defer reader.Close()
	return reader.Read(ctx)
}
