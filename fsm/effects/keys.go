package effects

// Delete records that a key is gone. If it has just been copied, the two become RENAME or MOVE, which take the
// replica constant time.
func (r Recorder) Delete(k Key) {
	for _, w := range r {
		switch copied := w.run.verb == verbCopy && w.run.key == k; {
		case copied && w.run.to.DB == k.DB:
			w.run.verb = verbRename
		case copied && w.run.to.Name == k.Name:
			w.run.verb = verbMove
		default:
			w.join(head{verb: verbDel, key: Key{DB: k.DB}}, k.Name)
		}
	}
}

// Copy records that a key was copied, with its deadlines, to one that did not exist.
func (r Recorder) Copy(from, to Key) {
	for _, w := range r {
		w.endRun()
		w.join(head{verb: verbCopy, key: from, to: to})
	}
}

// Rename gives a key a name that is free.
func (r Recorder) Rename(db int, from, to string) { r.command(db, verbRename, from, to) }

// Move takes a key to a database in which its name is free.
func (r Recorder) Move(from int, name string, to int) { r.command(from, verbMove, name, decimal(to)) }

// SetDeadline records the new deadline of a key.
func (r Recorder) SetDeadline(k Key, deadline int64) {
	switch {
	case !r.IsOn():
	case deadline == 0:
		r.command(k.DB, "PERSIST", k.Name)
	default:
		r.command(k.DB, "PEXPIREAT", k.Name, decimal(deadline))
	}
}

// Flush records that a database was emptied.
func (r Recorder) Flush(db int) { r.command(db, "FLUSHDB") }

// Swap records that two databases exchanged their keys.
func (r Recorder) Swap(a, b int) { r.command(anyDB, "SWAPDB", decimal(a), decimal(b)) }
