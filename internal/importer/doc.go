// Package importer copies the keys of a live Redis or Valkey into a Tenure cluster. It uses
// plain commands, and only reads the source.
//
// Each database is scanned, and each page of names goes to one of a few workers:
//
//	survey   the type, length and size of each key               survey.go
//	read     a page of each, in one MULTI with its deadline      read.go, deadline.go
//	write    keys that fit in a page: replaced, many to a MULTI  target.go
//	         others: built under a temporary name, then renamed  staging.go
//
// So whenever the import stops, each key on the target is either as it was or a whole copy
// with its deadline. No write is ever sent twice: the first failure ends the run, and another
// run is harmless because it replaces keys instead of adding to them. It also ends if another server
// answers in the place of either: see identity.go.
//
// All that differs between data types is in a kind: see kinds.go. A stream, with its groups,
// is read as one sequence of parts: see stream_parts.go.
//
// A worker holds one page of names and one batch of values, each of about pageBytes. Redis
// takes a page's size as a count, so that is an aim: a page whose elements are far larger than
// those sampled or read before it is larger too, and the next one is cut down.
package importer
