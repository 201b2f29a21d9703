package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/tenuredb/tenure/fsm/backup"
	"github.com/tenuredb/tenure/internal/backupfile"
	"github.com/tenuredb/tenure/internal/topology"
)

// readShards calls use with one backup of all the shards.
func (c *backupCmd) readShards(ctx context.Context, links topology.Links, use func(io.Reader) error) error {
	err := openShards(ctx, links, func(link *topology.Link) error { return openBackupOn(ctx, link, c.Users && link == links[0]) })
	if err != nil {
		return err
	}
	parts, _ := shardDownloads(ctx, links)
	first, err := backupfile.Open(parts[0].From)
	if err != nil {
		return links[0].Blame(err)
	}
	parts[0].From = first
	merger, err := backup.NewMerger(parts)
	if err != nil {
		return err
	}
	c.leftOut = merger.LeftOut
	return piped(func(to io.Writer) error {
		if first.Users != nil {
			if err := backup.WriteUsers(to, first.Users); err != nil {
				return err
			}
		}
		return merger.Write(to)
	}, use)
}

// checkLibraries fails if the backup that has been written lacks a library of some shard.
func (c *backupCmd) checkLibraries() error {
	if len(c.leftOut) == 0 {
		return nil
	}
	var names []string
	for _, library := range c.leftOut {
		names = append(names, fmt.Sprintf("%q of shard %s", library.Name, library.Shard))
	}
	return fmt.Errorf("the backup was written and has every key, but the shards disagree on their libraries of functions. "+
		"It has those of the earlier shards, and lacks %s. Load the same libraries on every shard", strings.Join(names, ", "))
}
