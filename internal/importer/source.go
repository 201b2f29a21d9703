package importer

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

// A source is one database of a server that is being read.
type source struct {
	client        *redis.Client
	dataTypes     map[string]*dataType
	queueDeadline deadlineReader
	clustered     bool              // the server is a master of a Redis Cluster, or a node of a shard
	blame         func(error) error // says in an error which side the server is on
}

// A keyCopy is the state of one attempt to copy a key.
type keyCopy struct {
	name           string
	typeName       string // as TYPE gives it; empty if the user may not ask
	dataType       *dataType
	length, bytes  int    // as probed: its elements, or the bytes of a string; and its memory, or 0 if that is unknown
	firstPageBytes int    // an estimate
	err            error  // ends the attempt: errVanished, errChanged or a skipError
	omitted        string // says what the copy lacks, if anything

	cursor uint64 // where the next page begins
	count  int    // how many elements to ask for in the next page
	pages  int    // how many pages have been read

	page     []element     // the latest page
	deadline deadline      // the key's deadline when that page was read
	done     bool          // that page is the last
	more     bool          // that page has room for the result of another readStep
	stream   *streamReader // nil unless the key is a stream
}

// scanConcurrently lists the database, and gives each page of names to one of a few workers. It stops at
// the first error.
func (s source) scanConcurrently(ctx context.Context, work func(ctx context.Context, names []string) error) error {
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(1 + workers) // one more for the scan
	group.Go(func() error {
		return s.scan(working, func(names []string) {
			group.Go(func() error { return work(working, names) })
		})
	})
	return group.Wait()
}

// scan lists the database, a page of names at a time.
func (s source) scan(ctx context.Context, visit func(names []string)) error {
	var cursor uint64
	count := 16 // few, until the size of the names is known
	for {
		names, next, err := s.client.Scan(ctx, cursor, "", int64(count)).Result()
		if err != nil {
			return s.blame(err)
		}
		bytes := 0
		for _, name := range names {
			bytes += len(name)
		}
		if len(names) > 0 {
			count = pageCount(len(names), bytes, pageNames)
			visit(names)
		}
		if next == 0 {
			return nil
		}
		cursor = next
	}
}

// probe finds each key's type and size, and from those how much to read at once. It fetches no values.
func (s source) probe(ctx context.Context, names []string, target limits) ([]*keyCopy, error) {
	keys, err := s.classify(ctx, names)
	if err != nil {
		return nil, err
	}
	lengths := make([]*redis.IntCmd, len(keys))
	sizes := make([]*redis.IntCmd, len(keys))
	pipe := s.client.Pipeline()
	var needed []redis.Cmder // leaves out MEMORY USAGE, which some providers forbid
	for i, k := range keys {
		if k.err != nil {
			continue
		}
		lengths[i] = queueInt(ctx, pipe, k.dataType.length, k.name)
		needed = append(needed, lengths[i])
		if !k.dataType.scalar {
			// With this many samples, the size of a key that fits in one page is exact.
			sizes[i] = pipe.MemoryUsage(ctx, k.name, pageElements)
		}
	}
	_, _ = pipe.Exec(ctx) // each command has its own error
	aboutOneKey := func(err error) bool { return keyChanged(err) || isForbiddenKey(err) }
	if err := firstError(needed, aboutOneKey); err != nil {
		return nil, s.blame(err)
	}
	for i, k := range keys {
		switch {
		case k.err != nil:
		case isForbiddenKey(lengths[i].Err()):
			k.err = errForbidden
		case lengths[i].Err() != nil:
			k.err = errChanged
		case k.dataType.scalar:
			k.length = int(lengths[i].Val())
			k.firstPageBytes = k.length
			k.err = target.checkString(k.length)
		default:
			k.length, k.bytes = int(lengths[i].Val()), int(sizes[i].Val())
			k.count, k.firstPageBytes = firstPage(k.length, k.bytes)
		}
	}
	return keys, nil
}

// classify asks for each key's type.
func (s source) classify(ctx context.Context, names []string) ([]*keyCopy, error) {
	pipe := s.client.Pipeline()
	types := make([]*redis.StatusCmd, len(names))
	for i, name := range names {
		types[i] = pipe.Type(ctx, name)
	}
	cmds, _ := pipe.Exec(ctx) // each command has its own error
	if err := firstError(cmds, isForbiddenKey); err != nil {
		return nil, s.blame(err)
	}
	keys := make([]*keyCopy, len(names))
	for i, name := range names {
		typeName, err := types[i].Result()
		k := &keyCopy{name: name, typeName: typeName, dataType: s.dataTypes[typeName]}
		switch {
		case err != nil:
			k.err = errForbidden
		case typeName == "none":
			k.err = errVanished
		case protectedTypes[typeName] != "":
			k.err = skipError(fmt.Sprintf("it is %s, which cannot be copied", protectedTypes[typeName]))
		case k.dataType == nil:
			k.err = skipError(fmt.Sprintf("the type %s is not supported", typeName))
		}
		keys[i] = k
	}
	return keys, nil
}

// guessedElementSize is assumed for each element if the source does not answer MEMORY USAGE.
const guessedElementSize = 4 << 10

// firstPage returns how many elements to ask for in a collection's first page, and an estimate of their
// size. For a small collection it asks for more than there are, so that the first page is also the last.
func firstPage(length, bytes int) (count, size int) {
	if bytes == 0 {
		bytes = length * guessedElementSize
	}
	count = pageCount(length, bytes, pageElements)
	if count <= length {
		return count, pageBytes
	}
	return min(2*length+16, pageElements), bytes + length*elementOverhead
}
