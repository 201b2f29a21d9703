// Package rdbload turns an RDB file into commands for Tenure, key by key. It touches no network.
//
// [Load] gives a [Sink] each key's commands between a Begin and an End. They build the key in place, in the key's
// database, which the sink must select, and they assume that the key does not exist. They must run in order and once
// each, but may be split into transactions anywhere. All deadlines are absolute.
//
// A string is one SET. A collection is a series of commands of about [pageElements] elements or [pageBytes], and then
// PEXPIREAT (collection.go). A stream's parts must be written in another order than the file has them, so they wait in
// spools, which move to unlinked temporary files as they grow (stream.go).
//
// Memory does not grow with the file or with a key. Load holds one command, one string or packed block of the file, and
// the first [spoolMemory] bytes of each of three spools.
//
// The checksum is at the end of the file, so Load may pass on damaged data before it fails. To write nothing of a damaged
// file, read it first with [Options.MeasureOnly].
package rdbload
