package export

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/rdb"
)

const (
	// MaxNames is how many names a [Loss] lists.
	MaxNames = 10
	// maxName is how many bytes of each it shows.
	maxName = 100
)

// A Report describes a file that has been written.
type Report struct {
	Time      int64 // the moment of the data, in Unix milliseconds
	Keys      int
	Libraries int
	Losses    []Loss // one for each Kind at most
	// SuitsOnlyReader is set if releases newer than the chosen one may misread a stream.
	SuitsOnlyReader bool
}

// LacksData reports whether any loss is of data.
func (r Report) LacksData() bool {
	return slices.ContainsFunc(r.Losses, func(l Loss) bool { return l.IsData })
}

// A Kind is a sort of thing that a file may be unable to hold. It describes itself, so that a tool can show
// the report of a newer node.
type Kind struct {
	What    string
	Unit    string // what is counted, in the plural
	Outcome string // what the file has in its place, if anything, in whole sentences
	// IsData is false for settings and statistics.
	IsData bool
	// Needs names the releases that can hold it. It is empty if there are none.
	Needs string
}

// No release of Redis or Valkey can hold these.
var (
	memberDeadlines = Kind{
		What: "deadlines on members", Unit: "keys", IsData: true,
		Outcome: "The members stay. A key whose members all had a deadline ends at the latest one.",
	}
	leases       = Kind{What: "leases", Unit: "keys", IsData: true}
	onceRecords  = Kind{What: "ONCE records", Unit: "keys", IsData: true}
	heldExpiries = Kind{What: "expiries that wait for room in a feed", Unit: "feeds", IsData: true}
	timers       = Kind{What: "timers of IDLE and LIFETIME", Unit: "keys", Outcome: "Each key keeps its present deadline, and no read renews it."}
	policies     = Kind{What: "expiry policies", Unit: "prefixes"}
)

// These arise only when the files of shards are joined.
var (
	clashingLibraries = Kind{
		What: "libraries on which the shards disagree", Unit: "libraries", IsData: true,
		Outcome: "The file has those of the earlier shards. Load the same libraries on every shard.",
	}
	undeliverable = Kind{
		What: "expiries for a feed whose key holds another type", Unit: "feeds", IsData: true,
		Outcome: "The file has the key as it is. Delete it, and export again.",
	}
)

// Only older releases cannot hold these.
var (
	fieldDeadlines = Kind{
		What: "deadlines on fields", Unit: "keys", IsData: true, Needs: "Redis 7.4 or Valkey 9.0",
		Outcome: "The fields stay. A key whose fields all had a deadline ends at the latest one.",
	}
	libraries = Kind{What: "functions", Unit: "libraries", IsData: true, Needs: "Redis 7.0 or Valkey"}
	receipts  = Kind{
		What: "IDs of idempotent producers", Unit: "keys", IsData: true, Needs: "Redis 8.6",
		Outcome: "A message that a producer repeats is added again.",
	}
	released = Kind{
		What: "pending entries without a consumer", Unit: "keys", IsData: true, Needs: "Redis 8.8",
		Outcome: "They belong to the consumer " + ReleasedConsumer + ", and can be claimed at once.",
	}
	streamCounters = Kind{
		What: "some counters and settings of streams", Unit: "keys", Needs: "Redis 8.6",
		Outcome: "The entries, groups and pending entries are whole.",
	}
)

// A Loss is all of one Kind that a file lacks.
type Loss struct {
	Kind
	Count int
	Names []string // of the first few, quoted for display
}

// String gives the form `leases (keys: 12): "a" in db 0, "b" in db 0, and 10 more`.
func (l Loss) String() string {
	text := fmt.Sprintf("%s (%s: %d): %s", l.What, l.Unit, l.Count, strings.Join(l.Names, ", "))
	if more := l.Count - len(l.Names); more > 0 {
		text += fmt.Sprintf(", and %d more", more)
	}
	return text
}

// A ReaderError says that the reader cannot hold data which a newer release could. See [Options].
type ReaderError struct {
	Reader rdb.Release
	Kind   Kind
	Name   string // quoted for display
}

func (e *ReaderError) Error() string {
	return fmt.Sprintf("%v cannot hold %s, which need %s: %s", e.Reader, e.Kind.What, e.Kind.Needs, e.Name)
}

// noDB is the database of a library.
const noDB = -1

func displayName(db int, name string) string {
	shown := fmt.Sprintf("%q", name[:min(len(name), maxName)])
	if len(name) > maxName {
		shown += "..."
	}
	if db == noDB {
		return shown
	}
	return fmt.Sprintf("%s in db %d", shown, db)
}

// add counts one more thing of a kind.
func (r *Report) add(kind Kind, db int, name string) {
	loss := r.lossOf(kind)
	loss.Count++
	if len(loss.Names) < MaxNames {
		loss.Names = append(loss.Names, displayName(db, name))
	}
}

// lossOf returns the loss of a kind, and begins one if need be.
func (r *Report) lossOf(kind Kind) *Loss {
	i := slices.IndexFunc(r.Losses, func(l Loss) bool { return l.What == kind.What })
	if i < 0 {
		i, r.Losses = len(r.Losses), append(r.Losses, Loss{Kind: kind})
	}
	return &r.Losses[i]
}
