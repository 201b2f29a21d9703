package main

import (
	"context"
	"errors"
	"io"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/backup"
	"github.com/tenuredb/tenure/internal/topology"
)

// openAttempts is how often the shards are paused for their forks, if the pause keeps running out.
const openAttempts = 3

// findShards returns the shards of the cluster to which o leads, if it has any.
func findShards(ctx context.Context, o *redis.Options) (cluster topology.Cluster, _ error) {
	err := withConn(ctx, o, func(conn *redis.Conn) (err error) {
		cluster, err = topology.Find(ctx, conn, *o)
		return err
	})
	return cluster, err
}

// A fetch is the two ways to get a backup or an export.
type fetch struct {
	// open sends BACKUP OPEN to a cluster without shards, and whole then reads the file.
	open  func(topology.Conn) error
	whole func(*redis.Conn) error
	// shards does both for a sharded cluster.
	shards func(topology.Links) error
}

// from runs the fetch in the way that suits the cluster.
func (f fetch) from(ctx context.Context, remote remoteFlags) error {
	o, err := remote.options(ctx)
	if err != nil {
		return err
	}
	var cluster topology.Cluster
	err = withConn(ctx, o, func(conn *redis.Conn) (err error) {
		cluster, err = topology.Find(ctx, conn, *o)
		if err != nil || cluster.IsSharded() {
			return err
		}
		if err := f.open(conn); err != nil {
			return err
		}
		// A node that was behind may have learnt only now that it is of a shard. Its fork would then lack the other shards' keys.
		cluster, err = topology.Find(ctx, conn, *o)
		if err != nil || cluster.IsSharded() {
			return err
		}
		return f.whole(conn)
	})
	if err != nil || !cluster.IsSharded() {
		return err
	}
	return orInterrupted(ctx, cluster.WithLinks(ctx, f.shards))
}

// openShards has open fork every shard within one pause. Each slot, and each expiry that is on its way to a feed, is
// then in exactly one of the forks.
func openShards(ctx context.Context, links topology.Links, open func(*topology.Link) error) (err error) {
	for range openAttempts {
		err = links.Pause(ctx, func() error { return links.Each(open) })
		if !errors.Is(err, topology.ErrPauseLapsed) {
			break
		}
	}
	return err
}

// shardDownloads returns the file that is open on each link, both as a part and as the download that the part reads.
func shardDownloads(ctx context.Context, links topology.Links) (parts []backup.Part, downloads []*download) {
	for _, link := range links {
		file := &download{ctx: ctx, conn: link}
		parts, downloads = append(parts, backup.Part{Shard: link.Name, Slots: link.Slots, From: file}), append(downloads, file)
	}
	return parts, downloads
}

// piped lets use read what write writes. An error of write reaches use as one of its reader.
func piped(write func(io.Writer) error, use func(io.Reader) error) error {
	from, to := io.Pipe()
	defer from.Close()
	go func() { to.CloseWithError(write(to)) }()
	return use(from)
}
