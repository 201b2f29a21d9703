package events

// maxFlushes bounds the flushes that one entry lists.
const maxFlushes = 1024

// Flushes are for the audit log. They are those of this process's clients that a reply does not reveal.
// So a node that replays its log after a restart has none.
type Flushes struct {
	Listed  []Flush
	Omitted int
}

// A Flush is a FLUSHALL, FLUSHDB or SWAPDB that has succeeded.
type Flush struct {
	By     uint64 // the connection
	User   string
	DB     int
	Args   []string // they share their memory with the entry
	Within Wrapper
}

// A Wrapper is what has decided that a [Flush] runs.
type Wrapper string

// The wrappers.
const (
	WithinScript Wrapper = "script" // or a function
	WithinOnce   Wrapper = "once"
	WithinImport Wrapper = "import"
)

// Audit notes a flush by the [Journal.Author].
func (j *Journal) Audit(f Flush) {
	flushes := &j.notices.Flushes
	if len(flushes.Listed) == maxFlushes {
		flushes.Omitted++
		return
	}
	f.By = j.Author
	flushes.Listed = append(flushes.Listed, f)
}
