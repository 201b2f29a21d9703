package compare

import (
	"errors"
	"fmt"
	"sync"

	"github.com/zeebo/xxh3"
)

const (
	// maxDifferent is how many keys may differ before the comparison stops.
	maxDifferent = 10_000
	// maxPerKey is how many differences of one key are reported.
	maxPerKey = 5
	// maxNamed is how many keys that kept changing are named.
	maxNamed = 100
	// maxRemembered is how many keys that kept changing, or were not checked, are remembered so as to count
	// each once. Beyond it, a key may count more than once.
	maxRemembered = 100_000
)

var errTooMany = errors.New("too many keys differ")

// An Observer is told of a comparison's progress. Its methods are called one at a time.
type Observer interface {
	// Advanced reports that this many more keys have had their first look.
	Advanced(keys int)
	// Differs reports one way in which a key differs. It is called a few times at most for one key.
	Differs(db int, key, how string)
	// Unreplicated reports a way in which a stream differs because Redis does not tell its replicas. The key counts as equal.
	Unreplicated(db int, key, how string)
	// LibraryDiffers reports a library of functions that differs.
	LibraryDiffers(name, how string)
	// Unchecked reports a key that could not be compared.
	Unchecked(db int, key, reason string)
	// Changing reports, at the end, some of the keys that never held still long enough to be compared.
	Changing(db int, key string)
	// Warn reports something that affects the whole comparison.
	Warn(text string)
}

// A Result counts what a comparison found.
type Result struct {
	// Compared counts the keys of either side. One that SCAN lists twice counts twice.
	Compared int64
	// Different and Changing count some of those. The rest are equal.
	Different, Changing int64
	// Unchecked counts the keys that could not be compared.
	Unchecked int64
	Expected  Expected

	DifferentLibraries int
	LibrariesUnchecked bool

	// InStep says that one side replicated the other throughout, which explains why a key may never hold still.
	InStep bool
	// Stopped says that the comparison ended early, because too many keys differ.
	Stopped bool
}

// Expected counts the target's keys that have what the source is not expected to have.
type Expected struct {
	Protected       int64 // leases and ONCE records
	Feeds           int64
	MemberDeadlines int64 // sets and sorted sets whose members have deadlines, if the source is a Redis replica of the target
}

// A report adds up the findings of all the workers, and passes them on to the observer.
type report struct {
	mu       sync.Mutex
	observer Observer
	result   Result

	different            map[xxh3.Uint128]int // how many differences each key has had reported
	restless, unreadable keySet
	named                []keyID // the first of restless
}

// A keySet remembers up to maxRemembered keys.
type keySet map[xxh3.Uint128]bool

// add reports whether the key is new, as far as the set can tell.
func (s keySet) add(key keyID) bool {
	hash := key.hash()
	isNew := !s[hash]
	if len(s) < maxRemembered {
		s[hash] = true
	}
	return isNew
}

func (k keyID) hash() xxh3.Uint128 { return xxh3.HashString128Seed(k.name, uint64(k.db)) }

func newReport(observer Observer) *report {
	return &report{observer: observer, different: map[xxh3.Uint128]int{}, restless: keySet{}, unreadable: keySet{}}
}

func (r *report) compared(keys int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Compared += int64(keys)
	r.observer.Advanced(keys)
}

func (r *report) expect(count func(*Expected)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	count(&r.result.Expected)
}

// differs fails with errTooMany.
func (r *report) differs(key keyID, how string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	hash := key.hash()
	switch reported := r.different[hash]; {
	case reported == 0 && len(r.different) == maxDifferent:
		return errTooMany
	case reported < maxPerKey:
		r.different[hash]++
		r.observer.Differs(key.db, key.name, how)
	}
	return nil
}

func (r *report) unreplicated(key keyID, how string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.observer.Unreplicated(key.db, key.name, how)
}

// hasEnough reports whether no further difference of a key would be reported.
func (r *report) hasEnough(key keyID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.different[key.hash()] == maxPerKey
}

func (r *report) changing(key keyID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.restless.add(key) {
		return
	}
	r.result.Changing++
	if len(r.named) < maxNamed {
		r.named = append(r.named, key)
	}
}

func (r *report) unchecked(key keyID, reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unreadable.add(key) {
		r.result.Unchecked++
		r.observer.Unchecked(key.db, key.name, reason)
	}
}

func (r *report) libraryDiffers(name, how string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.DifferentLibraries++
	r.observer.LibraryDiffers(name, how)
}

func (r *report) librariesUnchecked(why error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.LibrariesUnchecked = true
	r.observer.Warn(fmt.Sprintf("the libraries of functions were not compared: %v", why))
}

func (r *report) warn(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.observer.Warn(text)
}

// finish names the keys that kept changing. A key that also differs in some way counts only as different.
func (r *report) finish() Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Different = int64(len(r.different))
	for hash := range r.different {
		if r.restless[hash] {
			r.result.Changing--
		}
	}
	for _, key := range r.named {
		if r.different[key.hash()] == 0 {
			r.observer.Changing(key.db, key.name)
		}
	}
	return r.result
}
