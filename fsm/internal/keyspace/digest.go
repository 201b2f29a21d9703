package keyspace

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
)

// A Digest identifies the contents of a keyspace.
type Digest [20]byte

// Digest covers every key, value and deadline, overdue or not, and nothing about
// how they are stored or in what order they came. An empty keyspace gives zeros.
func (ks *Keyspace) Digest() (digest Digest) {
	var key []byte
	mix := func(b []byte) {
		sum := sha256.Sum256(b)
		subtle.XORBytes(digest[:], digest[:], sum[:len(digest)])
	}
	mixAll := func(number int, db *database) {
		db.keys.Scan(func(ent entry) bool {
			key = appendKey(key[:0], number, ent)
			if ent.coll() == nil {
				for chunk := range ent.text().Chunks() {
					key = append(key, chunk...)
				}
				mix(key)
				return true
			}
			// The key is hashed once, however long it is and however many elements it has.
			prefix, place := sha256.Sum256(key), uint64(0)
			ent.coll().encode(nil, func(element []byte) bool {
				key = append(append(key[:0], prefix[:]...), element...)
				if types[ent.kind()].sequence {
					place++
					key = binary.BigEndian.AppendUint64(key, place)
				}
				mix(key)
				return true
			})
			return true
		})
	}
	for number, db := range ks.dbs {
		mixAll(number, db)
	}
	if ks.moving != nil {
		mixAll(0, ks.moving.db)
	}
	return digest
}
