package main

import (
	"context"
	"io"

	"github.com/tenuredb/tenure/fsm/backup"
	"github.com/tenuredb/tenure/fsm/export"
	"github.com/tenuredb/tenure/internal/topology"
)

// fetchShards writes one file with the keys of all the shards.
func (c *exportCmd) fetchShards(ctx context.Context, links topology.Links, to io.Writer) (export.Report, error) {
	libraries, err := uniteLibraries(ctx, links)
	if err == nil {
		err = openShards(ctx, links, func(link *topology.Link) error { return c.open(ctx, link) })
	}
	if err != nil {
		return export.Report{}, err
	}
	parts, downloads := shardDownloads(ctx, links)
	joint := export.Joint{Reader: c.For, Parts: parts, Libraries: libraries}
	for _, link := range links {
		joint.Keys += link.Keys
	}
	err = piped(joint.Write, func(from io.Reader) error { return copyWithProgress("Exporting", to, from) })
	if err != nil {
		return export.Report{}, err
	}
	reports := make([]export.Report, len(links))
	for i, file := range downloads {
		reports[i], err = file.report()
		if err != nil {
			return export.Report{}, links[i].Blame(err)
		}
	}
	return joint.Report(reports), nil
}

// uniteLibraries reads the beginning of an ordinary backup of each shard, which has its libraries with their functions.
func uniteLibraries(ctx context.Context, links topology.Links) (*backup.Merger, error) {
	err := links.Each(func(link *topology.Link) error { return openBackupOn(ctx, link, false) })
	if err != nil {
		return nil, err
	}
	parts, _ := shardDownloads(ctx, links)
	return backup.NewMerger(parts)
}
