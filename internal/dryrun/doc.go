// Package dryrun finds out what an import would do, and writes to neither side.
//
// [OfServer] reads a running source with the readers of package importer, and [OfFile] reads an RDB file with
// package rdbload. Both measure one key at a time, and keep only the totals (size.go). They then hold those against
// the target's limits (target.go). For a running source, the report also has the commands that Tenure
// lacks (commands.go), and what may get in the way of following it (replication.go).
package dryrun
