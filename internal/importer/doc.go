// Package importer copies the keys of a live Redis or Valkey into a Tenure cluster. It uses ordinary
// commands, and never writes to the source. It asks the source not to count its reads as uses of the
// keys (touch.go).
//
// [Examine] examines both sides, and [Plan.Run] copies. Run scans each database of each master, and gives
// each page of key names to one of a few workers. A worker takes its keys through three phases:
//
//  1. Probe: ask for each key's type, length and size (source.go).
//  2. Read: fetch the first page of each key's elements, in one MULTI with its deadline (read.go).
//  3. Write: replace the keys that fit in one page, many in one MULTI (target.go). Build a larger key
//     page by page under a temporary name, and then rename it (staging.go).
//
// So whenever the import stops, each key on the target is either unchanged, or a whole copy with its
// deadline. No write is ever sent twice, because the first failure ends the run. Running again is
// harmless, because an import replaces keys instead of adding to them. The run also ends if a different
// server starts to answer at either address (identity.go), and fails if the source's masters or their
// slots have changed (dataset.go). [Plan.Prune] then scans the target, and removes what the source lacks.
//
// Everything that differs between data types is in a dataType (types.go). A stream, with its consumer
// groups, is copied as one sequence of parts (stream_parts.go). Leases and ONCE records are neither
// copied nor replaced (protected.go).
//
// If the target is sharded, each key is written to the shard of its slot, in a transaction of its own (shards.go). The
// import ends if a shard answers MOVED.
//
// An RDB file can take the place of the source (file.go). Package rdbload then supplies each key's commands, and
// they are written as in the third phase.
//
// A [Database] lends the same readers to those who only look at either side: the comparison and the dry run.
//
// A worker holds one page of names and one batch of values in memory, each of about pageBytes. That
// size is a target, not a limit, because Redis takes the size of a page as a count of elements. If the
// elements turn out to be much larger than expected, so is that page, and the next count is lowered.
package importer
