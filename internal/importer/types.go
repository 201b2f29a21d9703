package importer

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"
)

// A dataType says how keys of one type are read from the source and written to the target.
type dataType struct {
	// length is the command that counts a key's elements, or the bytes of a string.
	length string
	// scalar says that a key is one value, not a collection.
	scalar bool
	// steps together read one page, each in a transaction of its own. The last step is repeated for as
	// long as it sets keyCopy.more.
	steps []readStep
	// lookUp reads the elements that k.page names, and drops those that do not exist. It is nil unless
	// elements have names.
	lookUp readStep
	// add returns commands that add elements to a key, which may not exist yet.
	add func(key string, elements []element) []command
	// replace may be nil. It returns one command that does the work of DEL, add and PEXPIREAT.
	replace func(key string, elements []element, d deadline) command
}

// A readStep queues in tx the commands that read part of a key. If they succeed, the caller calls collect,
// which puts the replies into k.page and advances k.cursor. collect may fail with errChanged or a
// skipError. If the transaction is discarded, the step is called again, and collect is not called.
type readStep func(ctx context.Context, tx redis.Pipeliner, k *keyCopy) (collect func() error)

// An element is the unit in which a key is copied: the value of a string, one field, member or item of
// a collection, one part of a stream, or one command for a key of a file.
type element struct {
	name     string // a field or a member
	value    string // a value, an item, or a score as the source wrote it
	deadline deadline
	part     streamPart
	command  command
}

// dataTypes returns the types that can be copied, by the names that TYPE gives them.
func dataTypes(source features, target limits) map[string]*dataType {
	hash := &dataType{length: "HLEN", steps: []readStep{scanPairs(redis.Pipeliner.HScan)}, lookUp: lookUpValues("HMGET"), add: addFields}
	if source.fieldDeadlines {
		hash.steps, hash.lookUp = []readStep{scanNames(redis.Pipeliner.HScanNoValues), readFields}, readFields
	}
	set := &dataType{length: "SCARD", steps: []readStep{scanNames(redis.Pipeliner.SScan)}, lookUp: lookUpMembers, add: addMembers}
	if source.setDeadlines {
		set.steps, set.lookUp = append(set.steps, readSetDeadlines), readSetDeadlines
	}
	zset := &dataType{length: "ZCARD", steps: []readStep{scanPairs(redis.Pipeliner.ZScan)}, lookUp: lookUpValues("ZMSCORE"), add: addScores}
	if source.zsetDeadlines {
		zset.steps, zset.lookUp = append(zset.steps, readScores), readScores
	}
	return map[string]*dataType{
		"string": {length: "STRLEN", scalar: true, steps: []readStep{readString(target)}, add: addString, replace: setString},
		"hash":   hash,
		"list":   {length: "LLEN", steps: []readStep{readItems}, add: addItems},
		"set":    set,
		"zset":   zset,
		"stream": {length: "XLEN", steps: []readStep{readStream(withReceipts)}, add: addStreamParts},
	}
}

// A scanner queues HSCAN, SSCAN or ZSCAN. Those may repeat an element, which is harmless.
type scanner func(tx redis.Pipeliner, ctx context.Context, key string, cursor uint64, match string, count int64) *redis.ScanCmd

func scanNames(scan scanner) readStep {
	return scanElements(scan, 1, func(s []string) element { return element{name: s[0], deadline: never} })
}

func scanPairs(scan scanner) readStep {
	return scanElements(scan, 2, func(s []string) element { return element{name: s[0], value: s[1], deadline: never} })
}

// scanElements returns a readStep for a scan whose reply has width strings for each element.
func scanElements(scan scanner, width int, parse func([]string) element) readStep {
	return func(ctx context.Context, tx redis.Pipeliner, k *keyCopy) func() error {
		cmd := scan(tx, ctx, k.name, k.cursor, "", int64(k.count))
		return func() error {
			words, next := cmd.Val()
			k.page = make([]element, 0, len(words)/width)
			for s := range slices.Chunk(words, width) {
				k.page = append(k.page, parse(s))
			}
			k.cursor = next
			k.done = next == 0
			return nil
		}
	}
}
