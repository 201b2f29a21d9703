package keyspace

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// The limit on the memory of replies takes any text that is not counted to be shared with the keyspace.
func TestKeysAndStringsThatAreCopiedOutOfAPageAreCounted(t *testing.T) {
	const count, size = 200, 100
	text := func(i int) string { return fmt.Sprintf("%0*d", size, i) }
	ks := New()
	tx := ks.Write(0)
	for i := range count {
		tx.SetString(text(i), text(i), Never)
	}
	tx.SetString("long", strings.Repeat("v", maxPacked+1), Never)

	for name, c := range map[string]struct {
		read   func(*Tx)
		copied int
	}{
		"a string":      {func(tx *Tx) { tx.Lookup(text(0)) }, size},
		"a long string": {func(tx *Tx) { tx.Lookup("long") }, 0},
		"all keys":      {func(tx *Tx) { _ = slices.Collect(tx.Keys()) }, count*size + len("long")},
		"a scan":        {func(tx *Tx) { tx.Scan(0, 2*count, func(string, Item) {}) }, count * 2 * size},
	} {
		tx := ks.Read(0, 0)
		c.read(tx)
		if tx.Meter.Copied != c.copied {
			t.Errorf("%s: %d bytes are counted as copied, want %d", name, tx.Meter.Copied, c.copied)
		}
	}
}
