package wire

// ReadSince returns the input that r has read since start was copied from it. The result shares the
// input's memory. It is of no use if r has failed.
func (r *Reader) ReadSince(start Reader) string { return start.rest[:len(start.rest)-len(r.rest)] }
