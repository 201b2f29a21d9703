package importer

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"
)

// A kind is how one data type is copied.
type kind struct {
	// length is the command that counts a key's elements, or the bytes of a scalar.
	length string
	scalar bool
	// stages read a page, each in a transaction of its own. The last is repeated while it sets k.more.
	stages []stage
	// add returns commands that add elements to a key, which may not exist yet.
	add func(key string, elements []element) []command
	// replace, if set, is one command that does the work of DEL, add and PEXPIREAT.
	replace func(key string, elements []element, d deadline) command
}

// A stage queues commands about k. Once they have run without error, collect takes the replies
// into k.page, and moves k.cursor on. It returns errChanged or an unfitError, if any. If the
// transaction is discarded, the stage is called again without collect having run.
type stage func(ctx context.Context, tx redis.Pipeliner, k *key) (collect func() error)

// An element is a string's value, a field, member or item of a collection, or a part of a stream.
type element struct {
	name     string // a field or a member
	value    string // a value, an item, or a score as the source wrote it
	deadline deadline
	part     streamPart
}

// kinds returns the types that can be copied, by the names that TYPE gives them.
func kinds(source features, target limits) map[string]*kind {
	hashStages := []stage{scanPairs(redis.Pipeliner.HScan)}
	if source.fieldDeadlines {
		hashStages = []stage{scanNames(redis.Pipeliner.HScanNoValues), readFields}
	}
	setStages, zsetStages := []stage{scanNames(redis.Pipeliner.SScan)}, []stage{scanPairs(redis.Pipeliner.ZScan)}
	if source.setDeadlines {
		setStages = append(setStages, readSetDeadlines)
	}
	if source.zsetDeadlines {
		zsetStages = append(zsetStages, readScores)
	}
	return map[string]*kind{
		"string": {length: "STRLEN", scalar: true, stages: []stage{readString(target)}, add: addString, replace: setString},
		"hash":   {length: "HLEN", stages: hashStages, add: addFields},
		"list":   {length: "LLEN", stages: []stage{readItems}, add: addItems},
		"set":    {length: "SCARD", stages: setStages, add: addMembers},
		"zset":   {length: "ZCARD", stages: zsetStages, add: addScores},
		"stream": {length: "XLEN", stages: []stage{readStream}, add: addStreamParts},
	}
}

// A scanner is HSCAN, SSCAN or ZSCAN. They may repeat an element, which does no harm.
type scanner func(tx redis.Pipeliner, ctx context.Context, key string, cursor uint64, match string, count int64) *redis.ScanCmd

func scanNames(scan scanner) stage {
	return scanElements(scan, 1, func(s []string) element { return element{name: s[0], deadline: never} })
}

func scanPairs(scan scanner) stage {
	return scanElements(scan, 2, func(s []string) element { return element{name: s[0], value: s[1], deadline: never} })
}

func scanElements(scan scanner, width int, parse func([]string) element) stage {
	return func(ctx context.Context, tx redis.Pipeliner, k *key) func() error {
		cmd := scan(tx, ctx, k.name, k.cursor, "", int64(k.count))
		return func() error {
			words, next := cmd.Val()
			k.page = make([]element, 0, len(words)/width)
			for s := range slices.Chunk(words, width) {
				k.page = append(k.page, parse(s))
			}
			k.cursor, k.done = next, next == 0
			return nil
		}
	}
}
