package keyspace

import (
	"slices"
	"sync"
)

// A page's text moves to a larger array every few inserts, and to a smaller one as its keys expire. Left
// to the collector, the old arrays would be a third of all that a node allocates. Nothing points into the
// text of a page that its table may change, so another page can use the array at once.

// textSizes are the capacities of the arrays that are used again. They are size classes of Go's allocator.
var textSizes = [...]int{512, 768, 1024, 1280, 1536, 1792, 2048, 2304, 2688, 3072, 3456}

// spareTexts has a pool of *[]byte for each size. The collector empties them, so they hold no more than
// was given up since its last two runs.
var spareTexts [len(textSizes)]sync.Pool

// newText returns an empty array with room for size bytes.
func newText(size int) []byte {
	class, _ := slices.BinarySearch(textSizes[:], size)
	if class == len(textSizes) || size < textSizes[0]/2 {
		return slices.Grow([]byte(nil), size)
	}
	if spare, ok := spareTexts[class].Get().(*[]byte); ok {
		return *spare
	}
	return make([]byte, 0, textSizes[class])
}

// recycleText gives up the text of a page that no fork shares.
func (p *page) recycleText() {
	if class, found := slices.BinarySearch(textSizes[:], cap(p.text)); found {
		spareTexts[class].Put(new(p.text[:0]))
	}
	p.text = nil
}

// moveText moves the text to an array with room for size bytes. No fork may share the page.
func (p *page) moveText(size int) {
	text := append(newText(size), p.text...)
	p.recycleText()
	p.text = text
}

// appendText adds a packed entry.
func (p *page) appendText(ent *entry) {
	if size := len(p.text) + len(ent.key) + ent.storedLen(); size > cap(p.text) {
		p.moveText(size + len(p.text)/8)
	}
	p.text = append(append(append(p.text, ent.key...), ent.short...), ent.packedTimers...)
}

// deleteText closes the gap that a packed entry leaves.
func (p *page) deleteText(from, to int) {
	p.text = append(p.text[:from], p.text[to:]...)
	if cap(p.text) > len(p.text)+len(p.text)/4+maxPacked {
		p.moveText(len(p.text))
	}
}
