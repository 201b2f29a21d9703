package importer

import "sync"

// An Observer is told of an import's progress. Its methods are called one at a time. The import itself
// keeps no list of the skipped keys.
type Observer interface {
	// Advanced reports that this many more keys have been copied or skipped, or have vanished.
	Advanced(keys int)
	// Skipped reports a key that cannot be copied. The target keeps whatever it has under that name.
	Skipped(db int, key, reason string)
	// Omitted reports what the copy of a key lacks. The key counts as copied.
	Omitted(db int, key, what string)
}

// Totals count what became of the keys. A key can count twice, because SCAN may list it twice while
// the source's hash table shrinks.
type Totals struct {
	Copied   int64
	Vanished int64 // expired or deleted between being listed and being read
	Skipped  int64
	Partial  int64 // copied, but with something omitted
}

// A tally adds up the outcomes from all the workers, and passes them on to the observer.
type tally struct {
	mu       sync.Mutex
	totals   Totals
	observer Observer
}

func (t *tally) copied(keys int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.totals.Copied += int64(keys)
	t.observer.Advanced(keys)
}

func (t *tally) vanished() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.totals.Vanished++
	t.observer.Advanced(1)
}

func (t *tally) omitted(db int, key, what string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.totals.Partial++
	t.observer.Omitted(db, key, what)
}

func (t *tally) skipped(db int, key string, reason skipError) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.totals.Skipped++
	t.observer.Skipped(db, key, string(reason))
	t.observer.Advanced(1)
}
