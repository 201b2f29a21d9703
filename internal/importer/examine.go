package importer

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/rediserr"
	origin "github.com/tenuredb/tenure/internal/source"
	"github.com/tenuredb/tenure/internal/topology"
)

// features says which of the optional commands a source has.
type features struct {
	absoluteDeadlines bool // PEXPIRETIME
	fieldDeadlines    bool // HPEXPIRETIME, and with it HSCAN NOVALUES
	setDeadlines      bool // SPEXPIRETIME
	zsetDeadlines     bool // ZPEXPIRETIME
}

type sourceFacts struct {
	features
	identity  identity
	replID    string // its master_replid
	stale     bool   // it is a replica that has lost its link to the primary
	databases []int  // those that have keys
	keys      int64
	clock     clockReading
	noTouch   error // why it refuses CLIENT NO-TOUCH, or nil
}

func examineSource(ctx context.Context, client *redis.Client) (sourceFacts, error) {
	info, err := client.InfoMap(ctx).Result()
	if err != nil {
		return sourceFacts{}, err
	}
	facts, err := parseSourceInfo(info)
	if err != nil {
		return facts, err
	}
	facts.clock, err = readClock(ctx, client)
	if err != nil {
		return facts, err
	}
	if _, isTenure := info["Raft"]; isTenure {
		if err := facts.askCluster(ctx, client); err != nil {
			return facts, err
		}
	}
	facts.noTouch = client.Process(ctx, noTouch(ctx))
	facts.features = detectFeatures(ctx, client)
	return facts, nil
}

// detectFeatures tries each optional command. The version number is no guide: Valkey always reports
// that of Redis 7.2, although Valkey 9 has deadlines on fields.
func detectFeatures(ctx context.Context, client *redis.Client) features {
	has := func(args ...any) bool {
		kind := rediserr.KindOf(client.Do(ctx, args...).Err())
		return kind != rediserr.UnknownCommand && kind != rediserr.NeedsUpgrade
	}
	return features{
		absoluteDeadlines: has("PEXPIRETIME", stagingPrefix),
		fieldDeadlines:    has("HPEXPIRETIME", stagingPrefix, "FIELDS", 1, "f"),
		setDeadlines:      has("SPEXPIRETIME", stagingPrefix, "MEMBERS", 1, "m"),
		zsetDeadlines:     has("ZPEXPIRETIME", stagingPrefix, "MEMBERS", 1, "m"),
	}
}

// askCluster corrects the facts about a source that is itself a Tenure cluster. INFO gives only one
// node's view, and a node that has just started lists no keys and may not know its cluster yet. DBSIZE
// is a linearizable read, so it counts every acknowledged write.
func (f *sourceFacts) askCluster(ctx context.Context, client *redis.Client) error {
	isShard, err := topology.IsShard(ctx, client)
	if err != nil {
		return err
	}
	pipe := client.Pipeline()
	sizes := make([]*redis.IntCmd, databasesOf(isShard))
	for db := range sizes {
		pipe.Select(ctx, db)
		sizes[db] = pipe.DBSize(ctx)
	}
	pipe.Select(ctx, 0)
	info := pipe.InfoMap(ctx, "raft")
	if _, err := pipe.Exec(ctx); err != nil {
		return err
	}
	f.identity = identityIn(info.Val())
	f.databases, f.keys = nil, 0
	for db, size := range sizes {
		if size.Val() > 0 {
			f.databases = append(f.databases, db)
			f.keys += size.Val()
		}
	}
	return nil
}

func parseSourceInfo(info map[string]map[string]string) (sourceFacts, error) {
	facts := sourceFacts{
		identity: identityIn(info),
		replID:   info["Replication"]["master_replid"],
		stale:    info["Replication"]["master_link_status"] == "down",
	}
	keyspace, hasKeyspace := info["Keyspace"]
	switch {
	case info["Persistence"]["loading"] == "1":
		return facts, errors.New("it is still loading its data: try again when it has finished")
	case !hasKeyspace:
		return facts, errors.New("its INFO does not list its databases")
	}
	listed, err := origin.ParseKeyspace(keyspace)
	facts.databases, facts.keys = listed.Databases, listed.Keys
	return facts, err
}

type targetFacts struct {
	identity identity
	limits   limits
	clock    clockReading
}

func examineTarget(ctx context.Context, client *redis.Client) (facts targetFacts, err error) {
	// The clock is read first because that waits for a leader. After it, the cluster is sure to have an ID.
	facts.clock, err = readClock(ctx, client)
	if err != nil {
		return facts, err
	}
	info, err := client.InfoMap(ctx, "raft").Result()
	if err != nil {
		return facts, err
	}
	facts.identity = identityIn(info)
	if facts.identity.cluster == "" {
		return facts, errors.New("it is not a Tenure node")
	}
	settings, err := client.ConfigGet(ctx, "max-*").Result()
	if err != nil {
		return facts, fmt.Errorf("asking for its limits: %w", err)
	}
	for name, limit := range map[string]*int{
		"max-string-size": &facts.limits.stringSize, "max-command-size": &facts.limits.commandSize, "max-args": &facts.limits.args,
	} {
		*limit, err = strconv.Atoi(settings[name])
		if err != nil {
			return facts, fmt.Errorf("reading its %s: %w", name, err)
		}
	}
	return facts, nil
}
