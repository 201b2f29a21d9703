package effects

// SetString records that a key became a string, whatever it held.
func (r Recorder) SetString(k Key, value string, deadline int64) {
	switch {
	case !r.IsOn():
	case deadline == 0:
		r.command(k.DB, "SET", k.Name, value)
	default:
		r.command(k.DB, "SET", k.Name, value, "PXAT", decimal(deadline))
	}
}

// PatchString records a write into a string, which may be new.
func (r Recorder) PatchString(k Key, offset int, patch string) {
	if r.IsOn() {
		r.command(k.DB, "SETRANGE", k.Name, decimal(offset), patch)
	}
}

// ReviseString records the parts in which a string differs from what it was. It is at least as long as before. Its first
// bytes, up to the index from, are sent even if they are the same.
func (r Recorder) ReviseString(k Key, was, is string, from int) {
	// Equal bytes between two parts are sent too, if another command would take more.
	gap := len(k.Name) + 64
	start, end := 0, from
	for i := from; i < len(is); i++ {
		if i < len(was) && was[i] == is[i] {
			continue
		}
		if i-end > gap {
			r.PatchString(k, start, is[start:end])
			start = i
		}
		end = i + 1
	}
	r.PatchString(k, start, is[start:end])
}
