package keyspace

import (
	"math"
	"math/bits"
)

// A spot is a position, and a hint at where that is in a table.
type spot struct {
	pos   uint64
	route route
}

// A route has the child to take at each level of a table, and then the slot, in one byte each from the
// lowest. It is only where a search starts, so one that is stale, or of another table, costs time and no more.
// A command mostly writes the key that it has just read, and the route spares it a second search.
type route uint64

// next returns the first step, as an index below width if there is any, and the rest.
func (r route) next(width int) (int, route) { return max(min(int(r&0xff), width-1), 0), r >> 8 }

// with returns the route with step i at a depth that it has not reached yet.
func (r route) with(depth, i int) route { return r | route(i)<<(8*depth) }

// Locate works out the route to a position.
func (t *table) Locate(pos uint64) spot {
	d := t.descend(pos)
	d.toLeaf()
	d.stepToSlot()
	return d.spot
}

// A descent is the search for one position, on its way from the root to a leaf.
type descent struct {
	spot
	node  *tableNode
	depth int
	limit uint64 // no entry of the node is past this position
	guess int    // among the node's children or slots
}

func (t *table) descend(pos uint64) descent {
	return descent{spot: spot{pos: pos}, node: &t.root, limit: math.MaxUint64}
}

// guessAmong says about where the position belongs among the node's width children or slots. Positions
// are hashes, and so are evenly spread. A search from the guess waits for memory less often than a binary
// search does.
func (d *descent) guessAmong(width int) {
	first := d.node.first
	span := d.limit - first
	shift := max(bits.Len64(span)-16, 0) // a short division is quicker
	d.guess = int(uint32(min(max(d.pos, first)-first, span)>>shift) * uint32(width) / (uint32(span>>shift) + 1))
}

// toLeaf goes down to the leaf, and guesses among its slots.
func (d *descent) toLeaf() {
	for d.node.children != nil {
		d.guessAmong(len(d.node.children))
		d.stepDown()
	}
	d.guessAmong(len(d.node.page.slots))
}

func (d *descent) stepDown() {
	children := d.node.children
	i := d.node.lastChildFrom(d.pos, d.guess)
	if i+1 < len(children) {
		d.limit = children[i+1].first
	}
	d.node, d.route, d.depth = &children[i], d.route.with(d.depth, i), d.depth+1
}

// stepToSlot ends the route, and returns the first slot that is not before the position.
func (d *descent) stepToSlot() int {
	i := d.node.page.seek(d.pos, d.guess)
	d.route = d.route.with(d.depth, i)
	return i
}
