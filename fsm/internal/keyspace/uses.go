package keyspace

import (
	"cmp"

	"github.com/tenuredb/tenure/fsm/eviction"
)

// Lookups counts the keys that reads have found, and those that they have not.
type Lookups struct {
	Hits, Misses uint64
}

// A KeyHash tells another node which key was used: it is the key's position, with its database in place of the
// lowest bits. Keys that share one are mistaken for each other, which can only make an eviction less apt.
type KeyHash uint64

// HashKey returns the KeyHash of a key.
func HashKey(db int, key string) KeyHash { return keyHash(db, position(key)) }

func keyHash(db int, pos uint64) KeyHash { return KeyHash(pos - pos%Databases + uint64(db)) }

// A Recording says what to record of a command's keys.
type Recording struct {
	Uses    bool // that they were used
	Lookups bool // whether they exist, in [Tx.Lookups]
	Shares  bool // their uses in [Tx.UsesToShare] too, because the other nodes do not run the command
}

// A useRecorder records the use of each key that a command names, once. It mostly does so when the command looks
// the key up, which spares it a search of its own.
type useRecorder struct {
	settings *eviction.Settings // nil unless the transaction records uses

	recording Recording
	expected  []string // the running command's keys that are still to be recorded
	seed      uint64

	lookups Lookups
	toShare []KeyHash
}

// RecordUsesBy names the settings by which the transaction records uses. It must precede [Tx.ExpectKeys].
func (tx *Tx) RecordUsesBy(s *eviction.Settings) { tx.uses.settings = s }

// ExpectKeys precedes a command that names some keys of the selected database. [Tx.FinishKeys] must follow the command.
func (tx *Tx) ExpectKeys(keys []string, r Recording, seed uint64) {
	r.Uses = r.Uses && !tx.uses.onlyWritesCount()
	tx.uses.expected, tx.uses.recording, tx.uses.seed = keys, r, seed
}

// FinishKeys records the expected keys that the command did not look up in their order, unless it failed.
func (tx *Tx) FinishKeys(failed bool) {
	if len(tx.uses.expected) > 0 {
		tx.recordRemainingKeys(failed)
	}
}

func (tx *Tx) recordRemainingKeys(failed bool) {
	for len(tx.uses.expected) > 0 && !failed {
		tx.recordUse(tx.slotOf(tx.uses.expected[0]))
	}
	tx.uses.expected = nil
}

// Lookups returns the counts of the transaction so far.
func (tx *Tx) Lookups() Lookups { return tx.uses.lookups }

// UsesToShare returns the uses so far that only this node knows of.
func (tx *Tx) UsesToShare() []KeyHash { return tx.uses.toShare }

func (u *useRecorder) onlyWritesCount() bool {
	return u.settings != nil && u.settings.Policy.Order() == eviction.LeastRecentlyModified
}

// recordUse records the first of the expected keys, whose slot is s, or nil.
func (tx *Tx) recordUse(s *slot) {
	u := &tx.uses
	u.expected = u.expected[1:]
	if s == nil || s.end.Passed(tx.expiryTime) {
		u.lookups.Misses += uint64(oneIf(u.recording.Lookups))
		return
	}
	u.lookups.Hits += uint64(oneIf(u.recording.Lookups))
	if !u.recording.Uses {
		return
	}
	tx.use(s)
	if u.recording.Shares && u.settings.Policy.GoesByReads() {
		u.toShare = append(u.toShare, keyHash(tx.db, s.pos))
	}
}

func (tx *Tx) use(s *slot) {
	const goldenRatio = 0x9e3779b97f4a7c15 // its multiples are evenly spread
	tx.uses.seed++
	random := uint32((tx.uses.seed + s.pos) * goldenRatio >> 32)
	s.setUse(tx.uses.settings.NextUse(tx.useOf(s), tx.now, random))
}

// recordWrite is for every write to a key of the selected database.
func (tx *Tx) recordWrite(key string) {
	if tx.uses.onlyWritesCount() {
		tx.SetLastUse(key, eviction.UsedAt(tx.now))
	}
}

func (tx *Tx) useOf(s *slot) eviction.Use { return cmp.Or(s.lastUse(), tx.ks.loaded) }

// SetLoadTime says when the keys came from a snapshot or a backup. They count as last used then.
func (ks *Keyspace) SetLoadTime(when int64) { ks.loaded = eviction.UsedAt(when) }

// LastUse returns the record of a key's use, if the key exists.
func (tx *Tx) LastUse(key string) (eviction.Use, bool) {
	if !tx.recallLive(key).exists() {
		return 0, false
	}
	return tx.useOf(tx.slotOf(key)), true
}

// SetLastUse replaces the record of a key's use, if the key exists.
func (tx *Tx) SetLastUse(key string, u eviction.Use) {
	if s := tx.slotOf(key); s != nil {
		s.setUse(u)
	}
}

// slotOf returns the slot of a key in its page, or nil.
func (tx *Tx) slotOf(key string) *slot { return tx.partWith(key).keys.slotOf(key) }

// slotOfHash is slotOf for a key of any database.
func (tx *Tx) slotOfHash(h KeyHash) *slot {
	db := int(h % Databases)
	for part := range tx.ks.parts(db) {
		s := part.keys.firstSlotFrom(uint64(h) - uint64(db))
		if s != nil && keyHash(db, s.pos) == h {
			return s
		}
	}
	return nil
}

// RecordSharedUse records a use that another node has told of.
func (tx *Tx) RecordSharedUse(h KeyHash, seed uint64) {
	if s := tx.slotOfHash(h); s != nil {
		tx.uses.seed = seed
		tx.use(s)
	}
}

// KnownUse returns the record of a key's use, or zero if this node has none.
func (tx *Tx) KnownUse(h KeyHash) eviction.Use {
	if s := tx.slotOfHash(h); s != nil {
		return s.lastUse()
	}
	return 0
}

// MergeUse takes another node's KnownUse of a key, if that is the more recent.
func (tx *Tx) MergeUse(h KeyHash, u eviction.Use) {
	s := tx.slotOfHash(h)
	if s != nil && u != 0 && (s.lastUse() == 0 || u.Idle(tx.now) < s.lastUse().Idle(tx.now)) {
		s.setUse(u)
	}
}
