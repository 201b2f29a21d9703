package directory

import "strings"

// The limits on the subscriptions of one node, and so on each copy of its table.
const (
	// MaxBytes bounds the memory of all its topics.
	MaxBytes = 64 << 20
	// MaxPatterns bounds the number of its different patterns, and MaxPatternLength the bytes of each.
	MaxPatterns      = 10_000
	MaxPatternLength = 1024
)

// A Kind is a name space of subscriptions. Its values travel between nodes.
type Kind uint8

// The kinds.
const (
	Channel Kind = iota // of SUBSCRIBE
	Pattern             // of PSUBSCRIBE
	Shard               // of SSUBSCRIBE
	Kinds               // how many there are
)

// ChannelKind is the kind of the channels of SPUBLISH if shard is set, and else of PUBLISH.
func ChannelKind(shard bool) Kind {
	if shard {
		return Shard
	}
	return Channel
}

// A Topic is what a client can subscribe to.
type Topic struct {
	Kind Kind
	Name string
}

// size is about how many bytes the topic takes in a table. A pattern is kept compiled, which
// takes a record for each star, and a lookup table if it has other wildcards.
func (t Topic) size() int {
	const (
		perName, perPattern, perStar = 64, 256, 64
		// A lookup table has a block of 2 KiB for every 64 bytes after the pattern's plain
		// prefix, and may have room for as many more.
		perBlock, blockCovers = 5 << 10, 64
	)
	if t.Kind != Pattern {
		return perName + len(t.Name)
	}
	size := perPattern + 2*len(t.Name) + perStar*strings.Count(t.Name, "*")
	if strings.ContainsAny(t.Name, "?[") {
		wild := len(t.Name) - len(plainPrefix(t.Name))
		size += perBlock * (1 + wild/blockCovers)
	}
	return size
}

func (t Topic) isValid() bool {
	return t.Kind < Kinds && (t.Kind != Pattern || len(t.Name) <= MaxPatternLength)
}
