package rdb

// A Version is the number of an edition of the format. A server reads the versions up to its own.
// Valkey shares Redis's versions up to 11, and has its own from 80 on.
type Version uint16

// The versions, each named for the first release that writes it.
const (
	Redis26  Version = 6  // the first with DUMP
	Redis50  Version = 9  // streams; also Redis 6
	Redis70  Version = 10 // listpacks, functions, and the counters of streams
	Redis72  Version = 11 // consumers' active times; also Valkey 7 and 8
	Redis74  Version = 12 // deadlines of fields; also Redis 8.0 to 8.4
	Redis86  Version = 13 // idempotent producers
	Redis88  Version = 14 // pending entries without a consumer
	Valkey90 Version = 80 // deadlines of fields, in another layout
	Valkey92 Version = 81
)

// IsKnown reports whether this package can read the version.
func (v Version) IsKnown() bool { return v <= Redis88 || v == Valkey90 || v == Valkey92 }

func (v Version) isValkey() bool { return v >= Valkey90 }

// Reads reports whether a server of version v takes what is written in another.
func (v Version) Reads(written Version) bool {
	if v.isValkey() && !written.isValkey() {
		return written <= Redis72
	}
	return written <= v
}
