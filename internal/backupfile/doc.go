// Package backupfile is a backup as the tools store it. Package fsm/backup has the format of the data, which
// is all that a cluster is sent. A file adds two optional layers:
//
//	compression ( users, data )
//
// A [Reader] recognises each layer by its first bytes, and never seeks, so it works on a pipe. A [Series] is
// a directory of such files, of which only the latest are kept.
package backupfile
