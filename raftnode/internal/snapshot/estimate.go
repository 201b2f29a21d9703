package snapshot

import "github.com/tenuredb/tenure/persistence"

// The sizes of a snapshot are those of its file, and of its data as maxmemory counts it.
type sizes struct{ file, data int64 }

// setLatest notes the size of the data in the store's latest snapshot.
func (d *Disk) setLatest(data int64) { d.latest.Store(sizes{d.Store.Snapshot().Size, data}) }

// nextSnapshotSize estimates the size of a snapshot taken now, from that of the latest.
func (d *Disk) nextSnapshotSize() int64 { return d.latest.Load().upperEstimate(d.Applied.Load().Bytes) }

// spaceForSnapshots estimates the free space that the next snapshot and the one after it need. The second
// gets the space of the latest, which is too little by as much as the data has grown.
func (d *Disk) spaceForSnapshots(space persistence.Space) int64 {
	latest, data := d.latest.Load(), d.Applied.Load().Bytes
	next := latest.upperEstimate(data)
	// Growth counts twice, so it must not err on the high side. New data has come through the log.
	growth := min(min(next, latest.scaled(data))-latest.file, space.Used+space.Journaled)
	return max(next, latest.file+2*growth)
}

// upperEstimate is the size of a later snapshot. New data takes less in a file than maxmemory counts,
// so this errs on the high side.
func (s sizes) upperEstimate(data int64) int64 {
	if data > s.data {
		return s.file + data - s.data
	}
	return s.scaled(data)
}

// scaled is the size of a later snapshot whose data is of the same kind.
func (s sizes) scaled(data int64) int64 {
	if s.data == 0 {
		return s.file + data
	}
	return int64(float64(s.file) * float64(data) / float64(s.data))
}
