package rdbload

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/tenuredb/tenure/fsm/rdb"
)

// maxModules is the most names that an Info lists.
const maxModules = 32

// Info is what a file says of itself. What it does not say is zero.
type Info struct {
	Version    rdb.Version
	Size       int64  // the bytes that were read
	Server     string // that wrote it, such as "Redis 7.2.4"
	Saved      time.Time
	UsedMemory int64 // by that server, in bytes

	// The position in the replication stream that the file stands for.
	ReplicationID     string
	ReplicationOffset int64
	StreamDB          int // which that stream has selected, or -1

	// AOFBase says that the file is the beginning of an AOF, so later writes may be in other files.
	AOFBase bool
	// ImportingSlots says that the server was taking over slots, so some keys are an unfinished copy of another node's.
	ImportingSlots bool
	// Modules names the modules' types that had data outside keys, which was skipped.
	Modules []string
}

func (i *Info) note(r rdb.Record) {
	switch {
	case r.Kind == rdb.SlotImportRecord:
		i.ImportingSlots = true
	case r.Kind == rdb.ModuleRecord && len(i.Modules) < maxModules && !slices.Contains(i.Modules, r.Name):
		i.Modules = append(i.Modules, r.Name)
	case r.Kind == rdb.AuxRecord && r.Declined == nil:
		i.noteAux(r.Name, r.Text)
	}
}

func (i *Info) noteAux(name, text string) {
	number, _ := strconv.ParseInt(text, 10, 64) // Redis, too, reads anything else as 0
	switch name {
	case "redis-ver":
		i.Server = "Redis " + text
	case "valkey-ver":
		i.Server = "Valkey " + text
	case "ctime":
		i.Saved = time.Unix(number, 0)
	case "used-mem":
		i.UsedMemory = number
	case "repl-id":
		i.ReplicationID = text
	case "repl-offset":
		i.ReplicationOffset = number
	case "repl-stream-db":
		i.StreamDB = int(number)
	case "aof-base", "aof-preamble":
		i.AOFBase = number != 0
	}
}

// Warnings says, for an operator, what a copy of the file may lack.
func (i Info) Warnings() (warnings []string) {
	if i.AOFBase {
		warnings = append(warnings, "the file is the base of an AOF: it lacks the later writes, which are in the AOF's other files")
	}
	if i.ImportingSlots {
		warnings = append(warnings, "the server was taking over slots from another node: the keys of those slots may be old or incomplete")
	}
	for _, name := range i.Modules {
		warnings = append(warnings, fmt.Sprintf("the data that the module %s keeps outside keys is not copied", name))
	}
	return warnings
}
