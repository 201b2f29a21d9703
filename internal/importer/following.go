package importer

import (
	"context"

	"github.com/redis/go-redis/v9"

	follower "github.com/tenuredb/tenure/internal/follow/target"
	"github.com/tenuredb/tenure/internal/rediserr"
)

// ModeUnknown is the mode of a target that is too old to follow, or whose user may not ask.
const ModeUnknown follower.Mode = ""

// ReadFollowing asks the target whether it follows a source.
func ReadFollowing(ctx context.Context, client *redis.Client) (follower.Status, error) {
	status, err := follower.ReadStatus(ctx, client)
	switch kind := rediserr.KindOf(err); {
	case kind == rediserr.UnknownCommand || kind == rediserr.NeedsUpgrade || kind.Denied():
		return follower.Status{Mode: ModeUnknown}, nil
	case err != nil:
		return status, targetError(err)
	}
	return status, nil
}
