package importer

import (
	"context"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"
)

// A source is one database of the server that is read.
type source struct {
	client   *redis.Client
	kinds    map[string]*kind
	deadline deadlineReader
}

// A key is one attempt to copy a key.
type key struct {
	name   string
	kind   *kind
	weight int   // the bytes that its first page should take
	err    error // errVanished, errChanged or an unfitError, which ends the attempt

	cursor   uint64 // where the next page begins
	count    int    // how many elements to ask for
	pages    int    // how many have been read
	page     []element
	deadline deadline // as of that page
	done     bool     // that page was the last
	more     bool     // that page is not full yet
	stream   *streamReader
}

// scan lists the database, a page of names at a time.
func (s source) scan(ctx context.Context, visit func(names []string)) error {
	for cursor, count := uint64(0), 16; ; {
		names, next, err := s.client.Scan(ctx, cursor, "", int64(count)).Result()
		if err != nil {
			return sourceError(err)
		}
		bytes := 0
		for _, name := range names {
			bytes += len(name)
		}
		if len(names) > 0 {
			count = fitting(len(names), bytes, pageNames)
			visit(names)
		}
		if cursor = next; cursor == 0 {
			return nil
		}
	}
}

// survey finds out how to read each key, without fetching any value.
func (s source) survey(ctx context.Context, names []string, target limits) ([]*key, error) {
	keys, err := s.classify(ctx, names)
	if err != nil {
		return nil, err
	}
	lengths, sizes := make([]*redis.IntCmd, len(keys)), make([]*redis.IntCmd, len(keys))
	pipe := s.client.Pipeline()
	var needed []redis.Cmder // some providers forbid MEMORY
	for i, k := range keys {
		if k.err != nil {
			continue
		}
		lengths[i] = queueInt(ctx, pipe, k.kind.length, k.name)
		needed = append(needed, lengths[i])
		if !k.kind.scalar { // so many samples are all of a key that is read in one page
			sizes[i] = pipe.MemoryUsage(ctx, k.name, pageElements)
		}
	}
	_, _ = pipe.Exec(ctx) // each command has its own error
	if err := failure(needed, func(err error) bool { return isWrongType(err) || isForbiddenKey(err) }); err != nil {
		return nil, sourceError(err)
	}
	for i, k := range keys {
		switch {
		case k.err != nil:
		case isForbiddenKey(lengths[i].Err()):
			k.err = errForbidden
		case lengths[i].Err() != nil:
			k.err = errChanged
		case k.kind.scalar:
			k.weight = int(lengths[i].Val())
			k.err = target.checkString(k.weight)
		default:
			k.count, k.weight = firstPage(int(lengths[i].Val()), int(sizes[i].Val()))
		}
	}
	return keys, nil
}

func (s source) classify(ctx context.Context, names []string) ([]*key, error) {
	pipe := s.client.Pipeline()
	types := make([]*redis.StatusCmd, len(names))
	for i, name := range names {
		types[i] = pipe.Type(ctx, name)
	}
	cmds, _ := pipe.Exec(ctx) // each command has its own error
	if err := failure(cmds, isForbiddenKey); err != nil {
		return nil, sourceError(err)
	}
	keys := make([]*key, len(names))
	for i, name := range names {
		typeName, err := types[i].Result()
		k := &key{name: name, kind: s.kinds[typeName]}
		switch {
		case err != nil:
			k.err = errForbidden
		case typeName == "none":
			k.err = errVanished
		case k.kind == nil:
			k.err = unfitError(fmt.Sprintf("the type %s is not supported", typeName))
		}
		keys[i] = k
	}
	return keys, nil
}

// isForbiddenKey tells the refusal of a key, which SCAN lists all the same, from that of a command.
func isForbiddenKey(err error) bool {
	return redis.IsPermissionError(err) && strings.Contains(err.Error(), "permissions to access")
}

// guessedElementSize stands in for the source's estimate, if it gives none.
const guessedElementSize = 4 << 10

// firstPage returns how many elements to ask of a collection, and the bytes that they should
// take. For a small one it asks for more than there are, so that the first page is the last.
func firstPage(length, bytes int) (count, weight int) {
	if bytes == 0 {
		bytes = length * guessedElementSize
	}
	if count = fitting(length, bytes, pageElements); count <= length {
		return count, pageBytes
	}
	return min(2*length+16, pageElements), bytes + length*elementOverhead
}
