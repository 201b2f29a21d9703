package settings

import (
	"crypto/sha1"
	"encoding/hex"
	"strings"

	"github.com/tidwall/btree"
)

// The bounds of the script cache. Past either, the oldest scripts leave. A client that
// misses one gets NOSCRIPT, and sends it again.
const (
	maxScripts     = 10_000
	maxScriptBytes = 64 << 20
)

// A ScriptCache holds the scripts that clients may call by their SHA-1.
type ScriptCache struct {
	sources *btree.Map[string, string] // by SHA-1
	order   *btree.Map[uint64, string] // the SHA-1s, by arrival
	bytes   int
}

// ScriptSHA returns the name under which a script is cached.
func ScriptSHA(source string) string {
	sum := sha1.Sum([]byte(source))
	return hex.EncodeToString(sum[:])
}

// Flush empties the cache.
func (c *ScriptCache) Flush() {
	*c = ScriptCache{sources: new(btree.Map[string, string]), order: new(btree.Map[uint64, string])}
}

// Get takes a SHA-1 in lower case.
func (c *ScriptCache) Get(sha string) (source string, cached bool) { return c.sources.Get(sha) }

// Add caches a script, unless it is cached already.
func (c *ScriptCache) Add(source string) {
	sha := ScriptSHA(source)
	if _, cached := c.sources.Get(sha); cached {
		return
	}
	latest, _, _ := c.order.Max()
	c.sources.Set(sha, strings.Clone(source))
	c.order.Set(latest+1, sha)
	c.bytes += len(source)
	for c.sources.Len() > maxScripts || c.sources.Len() > 1 && c.bytes > maxScriptBytes {
		_, oldest, _ := c.order.PopMin()
		evicted, _ := c.sources.Delete(oldest)
		c.bytes -= len(evicted)
	}
}

// All returns the scripts, oldest first.
func (c *ScriptCache) All() []string {
	sources := c.order.Values()
	for i, sha := range sources {
		sources[i], _ = c.sources.Get(sha)
	}
	return sources
}

func (c *ScriptCache) fork() ScriptCache {
	return ScriptCache{c.sources.Copy(), c.order.Copy(), c.bytes}
}
