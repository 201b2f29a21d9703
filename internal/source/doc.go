// Package source finds the servers that hold the data behind the address of a Redis or Valkey, and
// tells whether they still take writes.
//
// The address is that of a standalone server, of a sentinel, or of any node of a Redis Cluster. A
// [Finder] asks which it is, and returns the masters of that moment. Its caller asks again after a
// link has broken, and so follows a failover. Each [Master] has a name that outlasts a failover and
// changes with the master's slots. So a changed set of names means that a cluster was resharded.
//
// [AwaitQuiet] is the check before a cut-over. Package psync reads a master's data and writes.
//
// Nothing here writes a key. Errors that may pass by themselves are of type [*UnavailableError].
package source
