package colliding

import (
	"testing"

	"github.com/zeebo/xxh3"
)

func TestNamesDifferAndTheirHashesDoNot(t *testing.T) {
	const count = 1000
	names, hashes, ordinary := map[string]bool{}, map[uint64]bool{}, map[uint64]bool{}
	for i := range count {
		names[Name(i)], hashes[xxh3.HashString(Name(i))], ordinary[xxh3.HashString(Ordinary(i))] = true, true, true
	}
	if len(names) != count || len(hashes) != 1 || len(ordinary) != count {
		t.Errorf("%d names have %d hashes, and ordinary ones have %d", len(names), len(hashes), len(ordinary))
	}
}
