package source

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/redis/go-redis/v9"
)

// askSentinel has a sentinel name its master. The options of the master are derived from given.
func askSentinel(ctx context.Context, sentinel, given redis.Options, known knowledge) (knowledge, error) {
	client, disconnect := Connect(ctx, sentinel)
	defer disconnect()
	watched, err := listInstances(ctx, client, "MASTERS")
	if err != nil {
		return knowledge{}, askFailed(ctx, sentinel.Addr, err)
	}
	name, err := chooseMaster(watched, known.masterName)
	switch {
	case err != nil && known.layout.Masters != nil:
		// After SENTINEL REMOVE there is no failover, so the master stays where it was.
		known.layout, err = confirmMaster(ctx, known.layout.Masters[0].Options)
		return known, err
	case err != nil:
		return knowledge{}, fmt.Errorf("the sentinel %s %w", sentinel.Addr, err)
	}
	// During a failover, this names the new master sooner than SENTINEL MASTERS does.
	hostAndPort, err := client.Do(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", name).StringSlice()
	if err == nil && len(hostAndPort) != 2 {
		err = errors.New("the reply is not a host and a port")
	}
	if err != nil {
		return knowledge{}, askFailed(ctx, sentinel.Addr, err)
	}
	found := knowledge{masterName: name}
	others, _ := listInstances(ctx, client, "SENTINELS", name) // they are only needed if this one fails
	for _, other := range others {
		found.informants = append(found.informants, net.JoinHostPort(other["ip"], other["port"]))
	}
	found.layout, err = confirmMaster(ctx, OptionsAt(given, net.JoinHostPort(hostAndPort[0], hostAndPort[1])))
	return found, err
}

// listInstances runs a subcommand of SENTINEL that describes servers.
func listInstances(ctx context.Context, client *redis.Client, args ...any) ([]map[string]string, error) {
	list := redis.NewMapStringStringSliceCmd(ctx, append([]any{"SENTINEL"}, args...)...)
	_ = client.Process(ctx, list) // the command keeps the error
	return list.Result()
}

// chooseMaster returns the wanted name if it is watched, or the only name if none is wanted. Its errors
// complete a sentence about the sentinel.
func chooseMaster(watched []map[string]string, wanted string) (string, error) {
	var names []string
	for _, master := range watched {
		names = append(names, master["name"])
	}
	slices.Sort(names)
	switch {
	case len(names) == 0:
		return "", errors.New("watches no master")
	case slices.Contains(names, wanted):
		return wanted, nil
	case wanted != "":
		return "", fmt.Errorf("watches no master named %q, only %q", wanted, names)
	case len(names) > 1:
		return "", fmt.Errorf("watches the masters %q: choose one with --from-master", names)
	}
	return names[0], nil
}

// confirmMaster checks that a server which a sentinel has named answers, and is a master.
func confirmMaster(ctx context.Context, o redis.Options) (Layout, error) {
	info, err := askInfo(ctx, o)
	switch {
	case err != nil:
		return Layout{}, fmt.Errorf("the sentinel's master: %w", err)
	case info["Replication"]["role"] != "master":
		return Layout{}, &UnavailableError{fmt.Errorf("the sentinel names %s as its master, but that is a replica", o.Addr)}
	}
	return Layout{Sentinel, []Master{soleMaster(o, info)}}, nil
}
