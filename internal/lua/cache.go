package lua

// A cache keeps what is slow to build from a source, by the source's SHA.
type cache[T any] struct {
	items        map[string]cached[T]
	bytes, limit int
}

type cached[T any] struct {
	value T
	bytes int
}

func newCache[T any](limit int) cache[T] {
	return cache[T]{items: map[string]cached[T]{}, limit: limit}
}

func (c *cache[T]) get(sha string) (T, bool) {
	item, ok := c.items[sha]
	return item.value, ok
}

// add caches a value that is not cached yet, after evicting others at random until it fits.
func (c *cache[T]) add(sha string, value T, bytes int) {
	for victim, old := range c.items {
		if c.bytes+bytes <= c.limit {
			break
		}
		delete(c.items, victim)
		c.bytes -= old.bytes
	}
	c.items[sha] = cached[T]{value, bytes}
	c.bytes += bytes
}
