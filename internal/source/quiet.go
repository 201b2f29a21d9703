package source

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/notify"
)

// watchTime is how long a master is watched for writes, unless it is known to refuse or hold them.
const watchTime = 500 * time.Millisecond

// maxChain bounds how many replicas may lie between a source and its master.
const maxChain = 8

// A Mark is a place in a master's stream of writes.
type Mark struct {
	ID     string // the replication ID
	Offset int64
}

// A WritesError says that clients are still writing to a server.
type WritesError struct {
	Addr string
	// Calls counts the write commands that were seen, by their names in capitals.
	Calls map[string]int64
}

func (e *WritesError) Error() string {
	const mostNamed = 8
	var seen []string
	for _, name := range slices.Sorted(maps.Keys(e.Calls)) {
		seen = append(seen, fmt.Sprintf("%d %s", e.Calls[name], name))
	}
	if len(seen) > mostNamed {
		seen = append(seen[:mostNamed], "more")
	}
	return fmt.Sprintf("%s is still taking clients' writes: in %v it ran %s", e.Addr, watchTime, strings.Join(seen, ", "))
}

// AwaitQuiet returns the end of a master's stream, if clients have stopped writing to it. A link with
// that ID has had all their writes once it reaches that offset. If they have not stopped, the error is a
// [*WritesError]. Deletes of expired or evicted keys are not clients' writes.
//
// It answers at once if the master refuses or holds all writes, and otherwise watches it for 500 ms.
// If m is a replica, it examines the master of that replica.
func AwaitQuiet(ctx context.Context, m Master) (Mark, error) {
	o, err := topOfChain(ctx, m.Options)
	if err != nil {
		return Mark{}, err
	}
	client, disconnect := Connect(ctx, o)
	defer disconnect()
	before, err := observe(ctx, client)
	if err != nil {
		return Mark{}, err
	}
	stopped := before.isMaster && (refusesWrites(ctx, client, before.info) || holdsWrites(ctx, client, o, before.info))
	if !stopped && !notify.Sleep(ctx, watchTime) {
		return Mark{}, ctx.Err()
	}
	after, err := observe(ctx, client)
	switch {
	case err != nil:
		return Mark{}, err
	case after.mark.ID != before.mark.ID || after.isMaster != before.isMaster:
		return Mark{}, &UnavailableError{fmt.Errorf("%s has just restarted or changed its role", o.Addr)}
	case stopped:
		return after.mark, nil
	}
	calls := writesBetween(ctx, client, before, after)
	switch {
	case len(calls) == 0:
		return after.mark, nil
	case !after.isMaster:
		return Mark{}, fmt.Errorf("%w. It is a replica whose master cannot be asked, so deletes of expired keys count too", &WritesError{o.Addr, calls})
	}
	return Mark{}, &WritesError{o.Addr, calls}
}

// topOfChain returns the options of the master that a server is, or is a replica of. If a master cannot be
// asked, it returns those of the replica below it.
//
// A replica may lag, and its statistics do not tell a client's DEL from that of an expired key.
func topOfChain(ctx context.Context, given redis.Options) (redis.Options, error) {
	o := given
	info, err := askInfo(ctx, o)
	if err != nil {
		return o, err
	}
	for range maxChain {
		own := info["Replication"]
		if own["role"] == "master" {
			break
		}
		if own["master_link_status"] != "up" {
			return o, &UnavailableError{fmt.Errorf("%s is a replica that has lost its master, and so may lack writes. "+
				"If that master is gone for good, run REPLICAOF NO ONE on the replica", o.Addr)}
		}
		above := OptionsAt(given, net.JoinHostPort(own["master_host"], own["master_port"]))
		above.DialTimeout = time.Second // a firewall may keep us from it
		info, _ = askInfo(ctx, above)
		if info["Replication"]["master_replid"] != own["master_replid"] {
			break
		}
		o = above
	}
	return o, ctx.Err()
}

// An observation is what a server has done until one moment.
type observation struct {
	info     infoSections
	mark     Mark
	isMaster bool
}

func observe(ctx context.Context, client *redis.Client) (observation, error) {
	addr := client.Options().Addr
	info, err := client.InfoMap(ctx, "all").Result()
	if err != nil {
		return observation{}, askFailed(ctx, addr, err)
	}
	replication := info["Replication"]
	offset, err := strconv.ParseInt(replication["master_repl_offset"], 10, 64)
	if _, hasCounts := info["Commandstats"]; err != nil || !hasCounts {
		return observation{}, fmt.Errorf("the INFO of %s lacks its replication offset or its commandstats", addr)
	}
	return observation{info, Mark{replication["master_replid"], offset}, replication["role"] == "master"}, nil
}
