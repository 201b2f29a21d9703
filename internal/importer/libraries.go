package importer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/rediserr"
)

// A RefusedLibrary is a library of functions that the target would not load.
type RefusedLibrary struct{ Name, Reason string }

// Libraries are libraries of functions: the code of each, by its name.
type Libraries map[string]string

// ErrLibrariesUnlisted means that a server has FUNCTION LIST, but refuses it.
var ErrLibrariesUnlisted = errors.New("it refuses to list its libraries of functions")

// Libraries reads the libraries of all the masters, which must agree on the code of each. It may fail
// with ErrLibrariesUnlisted.
func (d *Dataset) Libraries(ctx context.Context) (Libraries, error) {
	all := Libraries{}
	for _, m := range d.masters {
		client := connect(ctx, m.Options, 0)
		err := all.addFrom(ctx, client)
		client.Close()
		if err != nil {
			return nil, m.blame(err)
		}
	}
	return all, nil
}

func (l Libraries) addFrom(ctx context.Context, client *redis.Client) error {
	reply, err := client.Do(ctx, "FUNCTION", "LIST", "WITHCODE").Result()
	switch rediserr.KindOf(err) {
	case rediserr.None:
	case rediserr.UnknownCommand, rediserr.NeedsUpgrade: // it is too old to have any
		return nil
	case rediserr.NoReply:
		return fmt.Errorf("asking for its libraries of functions: %w", err)
	default:
		return fmt.Errorf("%w, for which its user needs +function|list: %s", ErrLibrariesUnlisted, err.Error())
	}
	var d decoder
	for _, item := range d.list(reply) {
		described := d.record(item)
		name, code := d.text(described["library_name"]), d.text(described["library_code"])
		if other, ok := l[name]; ok && other != code {
			return fmt.Errorf("its masters have different code for the library %s: load the same on all of them", name)
		}
		l[name] = code
	}
	if d.failed {
		return errors.New("its reply to FUNCTION LIST is not understood")
	}
	return nil
}

// Names returns the names in order.
func (l Libraries) Names() []string { return slices.Sorted(maps.Keys(l)) }

// Without returns the libraries whose names other does not have.
func (l Libraries) Without(other Libraries) Libraries {
	rest := maps.Clone(l)
	for name := range other {
		delete(rest, name)
	}
	return rest
}

// ShardLibraries are those of one shard of the target. Shard is empty if the target is not sharded.
type ShardLibraries struct {
	Shard string
	Libraries
}

// TargetLibraries reads the libraries of each shard of the target. It may fail with ErrLibrariesUnlisted.
func (p *Plan) TargetLibraries(ctx context.Context) (all []ShardLibraries, _ error) {
	err := p.askShards(ctx, func(shard targetShard, client *redis.Client) error {
		own := Libraries{}
		all = append(all, ShardLibraries{shard.Name, own})
		return own.addFrom(ctx, client)
	})
	return all, err
}

// CopyLibraries loads libraries into every shard of the target. Each replaces the shard's library of that name. It goes on
// after a library that a shard refuses. The results are valid even if it returns an error.
func (p *Plan) CopyLibraries(ctx context.Context, libraries Libraries) (copied int, refused []RefusedLibrary, _ error) {
	clients := p.connectShards(ctx, 0)
	defer closeAll(clients)
	for _, name := range libraries.Names() {
		var refusals []string
		for i, shard := range p.shards {
			err := clients[i].FunctionLoadReplace(ctx, libraries[name]).Err()
			switch rediserr.KindOf(err) {
			case rediserr.None:
			case rediserr.NoReply, rediserr.Uncertain:
				return copied, refused, shard.blame(fmt.Errorf("loading the library %s: %w", name, err))
			default:
				refusals = append(refusals, shard.named(err).Error())
			}
		}
		if len(refusals) == 0 {
			copied++
		} else {
			refused = append(refused, RefusedLibrary{name, strings.Join(refusals, "; ")})
		}
	}
	return copied, refused, nil
}
