// Package recovery works on the data directory of a stopped node. It describes what the directory holds,
// rebuilds the data from it for a backup, and makes it the start of a new cluster when a majority of the old one is lost.
//
// It also deals with the log entry that a node was applying when it died. Every node applies
// every entry, so one that exhausts memory ends them all, again at each start.
package recovery
