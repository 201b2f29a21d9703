package compare

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/internal/importer"
	"github.com/tenuredb/tenure/internal/notify"
)

// compareLibraries compares the libraries of functions, all of which each shard must have. If they
// disagree, it looks again as it would at a key.
func (c *comparison) compareLibraries(ctx context.Context) error {
	var source importer.Libraries
	var shards []importer.ShardLibraries
	differs := func(shard importer.ShardLibraries) bool { return !maps.Equal(source, shard.Libraries) }
	for look := range leastLooks {
		var err error
		source, err = c.plan.Source.Libraries(ctx)
		if err == nil && look > 0 {
			_, err = c.suspects.link.catchUp(ctx)
		}
		if err == nil {
			shards, err = c.plan.TargetLibraries(ctx)
		}
		switch {
		case errors.Is(err, importer.ErrLibrariesUnlisted):
			c.report.librariesUnchecked(err)
			return nil
		case err != nil || !slices.ContainsFunc(shards, differs):
			return err
		}
		if !notify.Sleep(ctx, c.suspects.patience/pauses) {
			return ctx.Err()
		}
	}
	for _, name := range namesOf(source, shards) {
		var differences []string
		for _, shard := range shards {
			how := compareLibrary(name, source, shard.Libraries)
			switch {
			case how == "":
			case shard.Shard == "":
				differences = append(differences, how)
			default:
				differences = append(differences, "on shard "+shard.Shard+", "+how)
			}
		}
		if len(differences) > 0 {
			c.report.libraryDiffers(name, strings.Join(differences, "; "))
		}
	}
	return nil
}

// namesOf returns the names of the source's libraries, and then those that only the target has.
func namesOf(source importer.Libraries, shards []importer.ShardLibraries) []string {
	target := importer.Libraries{}
	for _, shard := range shards {
		maps.Copy(target, shard.Libraries)
	}
	return append(source.Names(), target.Without(source).Names()...)
}

// compareLibrary says how the two sides differ in a library, or returns "".
func compareLibrary(name string, source, target importer.Libraries) string {
	switch {
	case source[name] == target[name]:
		return ""
	case target[name] == "":
		return "only the source has it"
	case source[name] == "":
		return "only the target has it"
	}
	return "its code differs"
}
