package journal

// A ring hands out the blocks that follow the header, in order, and begins again at the end of the file.
// Its positions count all the bytes that it has handed out or skipped, so they only rise.
type ring struct {
	capacity int64
	head     int64 // the position after the latest record
	tail     int64 // the position before which the blocks may be used again
}

// takes reports whether a record of that size fits once the ring is empty, wherever its head is.
func (r *ring) takes(size int64) bool { return size <= r.capacity/2 }

// next returns the position for a record of that size, and whether its blocks are free. A record that
// would not fit before the end of the file goes to the start.
func (r *ring) next(size int64) (position int64, free bool) {
	position = r.head
	if left := r.capacity - position%r.capacity; size > left {
		position += left
	}
	return position, position+size-r.tail <= r.capacity
}

// offset returns where in the file a position is.
func (r *ring) offset(position int64) int64 { return BlockSize + position%r.capacity }
