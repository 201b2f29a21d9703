package importer

import (
	"slices"
	"strconv"
)

// A streamPart is one piece of a stream's state. A stream is copied as this sequence of parts, which may
// be split into transactions at any point:
//
//	streamStart
//	streamSettings, unless they are the defaults
//	the idempotent IDs
//	for each group: the group, its consumers, and its pending entries
//	the entries
//	streamHeader
//
// Only XCLAIM and XNACK can create a pending entry, and they need an entry to claim, but the source may have deleted
// or trimmed the real one. So the pending entries are copied while the stream is still empty. Each is
// claimed on a placeholder entry, which is then trimmed away. Trimming leaves the pending list as it is,
// and lets the IDs be used again. The same goes for XIDMPRECORD and the idempotent IDs.
type streamPart interface {
	// write returns the commands that add the part to the stream at key.
	write(key string) []command
	// size returns the bytes that the part's strings take.
	size() int
	// show describes the part, for those who read a stream without copying it.
	show() []Element
}

// streamStart creates an empty stream. It sets the count of entries ever added at once, because that
// count caps the entries-read of the groups that follow.
type streamStart struct{ added int64 }

// streamHeader sets the stream's IDs and its count to their final values.
type streamHeader struct {
	lastID, maxDeleted streamID
	added              int64
}

// streamSettings are those of XCFGSET.
type streamSettings struct{ duration, maxSize int64 }

var defaultStreamSettings = streamSettings{duration: 100, maxSize: 100}

type streamEntry struct {
	id     streamID
	fields []string // names and values, alternating
}

type streamGroup struct {
	name      string
	delivered streamID
	read      int64 // entries-read, which may be the constant unknown
}

type streamConsumer struct{ group, name string }

type pendingEntry struct {
	group, consumer         string
	id                      streamID
	deliveredAt, deliveries int64
	nacked                  bool // XNACK has released it, so it has neither a consumer nor a time
}

// unknown is the entries-read of a group for which the server has lost count, and the idle time of a nacked entry.
const unknown = -1

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

func (s streamStart) write(key string) []command {
	return []command{{"XADD", key, "MAXLEN", "0", "0-1", "", ""}, {"XSETID", key, "0-0", "ENTRIESADDED", decimal(s.added)}}
}

func (h streamHeader) write(key string) []command {
	return []command{{"XSETID", key, h.lastID.String(), "ENTRIESADDED", decimal(h.added), "MAXDELETEDID", h.maxDeleted.String()}}
}

func (s streamSettings) write(key string) []command {
	return []command{{"XCFGSET", key, "IDMP-DURATION", decimal(s.duration), "IDMP-MAXSIZE", decimal(s.maxSize)}}
}

func (e streamEntry) write(key string) []command {
	return []command{slices.Concat(command{"XADD", key, e.id.String()}, e.fields)}
}

func (g streamGroup) write(key string) []command {
	return []command{{"XGROUP", "CREATE", key, g.name, g.delivered.String(), "ENTRIESREAD", decimal(g.read)}}
}

func (c streamConsumer) write(key string) []command {
	return []command{{"XGROUP", "CREATECONSUMER", key, c.group, c.name}}
}

func (p pendingEntry) write(key string) []command {
	id := p.id.String()
	pend := command{"XCLAIM", key, p.group, p.consumer, "0", id, "TIME", decimal(p.deliveredAt), "RETRYCOUNT", decimal(p.deliveries), "FORCE", "JUSTID"}
	if p.nacked {
		pend = command{"XNACK", key, p.group, "FAIL", "IDS", "1", id, "RETRYCOUNT", decimal(p.deliveries), "FORCE"}
	}
	return []command{{"XADD", key, id, "", ""}, pend}
}

func (streamStart) size() int      { return 0 }
func (streamSettings) size() int   { return 0 }
func (streamHeader) size() int     { return 0 }
func (g streamGroup) size() int    { return len(g.name) }
func (c streamConsumer) size() int { return len(c.group) + len(c.name) }
func (p pendingEntry) size() int   { return len(p.group) + len(p.consumer) }

func (e streamEntry) size() (bytes int) {
	for _, text := range e.fields {
		bytes += len(text) + stringOverhead
	}
	return bytes
}

// addStreamParts returns the commands that write parts. After each run of pending entries it removes the
// placeholders.
func addStreamParts(key string, parts []element) (commands []command) {
	isPending := func(i int) bool {
		_, is := parts[i].part.(pendingEntry)
		return is
	}
	for i, e := range parts {
		commands = append(commands, e.part.write(key)...)
		if isPending(i) && (i+1 == len(parts) || !isPending(i+1)) {
			commands = append(commands, removePlaceholders(key)...)
		}
	}
	return commands
}

// removePlaceholders uses XTRIM, because XDEL would record a deleted ID below which the last ID cannot be set.
func removePlaceholders(key string) []command {
	return []command{{"XTRIM", key, "MAXLEN", "0"}, {"XSETID", key, "0-0"}}
}
