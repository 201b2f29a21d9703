package reshard

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/protocol/sharding"
)

// CopyLibraries loads into one shard the libraries of functions that it lacks and another has, so that FCALL
// goes on working for keys that move. It returns their names. It loads none if the two shards have different code
// under one name. The target is tried at the given entrances first, and then at its members' addresses.
func (c *Cluster) CopyLibraries(ctx context.Context, from, to sharding.ShardReport, entrances ...*redis.Options) (copied []string, _ error) {
	source, wanted, err := c.openLibraries(ctx, from, nil)
	if err != nil {
		return nil, err
	}
	source.Close()
	if len(wanted) == 0 {
		return nil, nil
	}
	target, present, err := c.openLibraries(ctx, to, entrances)
	if err != nil {
		return nil, err
	}
	defer target.Close()
	for name, code := range present {
		if wanted[name] != "" && wanted[name] != code {
			return nil, fmt.Errorf("%s and %s have different code for the library %s. Load the same on both, by FUNCTION LOAD REPLACE", from.Name, to.Name, name)
		}
		delete(wanted, name)
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		err := Classify(do(ctx, target, "FUNCTION", "LOAD", wanted[name]).Err())
		if err != nil {
			return copied, fmt.Errorf("loading the library %s into %s: %w", name, to.Name, err)
		}
		copied = append(copied, name)
	}
	return copied, nil
}

// openLibraries returns a client of a shard, and the code of each of its libraries by name.
func (c *Cluster) openLibraries(ctx context.Context, s sharding.ShardReport, entrances []*redis.Options) (*redis.Client, map[string]string, error) {
	const failed = "listing the libraries of functions of %s, which --skip-functions would leave out: %w"
	client, err := c.ConnectTo(ctx, s, entrances...)
	if err != nil {
		return nil, nil, fmt.Errorf(failed, s.Name, Classify(err))
	}
	defer context.AfterFunc(ctx, func() { client.Close() })()
	libraries, err := client.FunctionList(ctx, redis.FunctionListQuery{WithCode: true}).Result()
	if err != nil {
		client.Close()
		return nil, nil, fmt.Errorf(failed, s.Name, Classify(err))
	}
	code := map[string]string{}
	for _, library := range libraries {
		code[library.Name] = library.Code
	}
	return client, code, nil
}
