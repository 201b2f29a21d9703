// Package command describes every command in one table, and has the handlers of those that
// touch data.
//
// Dispatch, COMMAND, ACL checks and the command reference all come from the table's [Spec]s. Each
// family keeps its rows in a file of its own, such as hashes.go, beside their handlers.
//
// # Handlers
//
// A handler reads like its manual page: parse, look up, decide, change, reply.
//
//   - It validates everything before it changes anything, as there is no rollback.
//   - It never checks for expiry, or touches an index or a watch. The keyspace does that.
//   - It depends only on its arguments and its [Tx], because every node must do the same, today
//     and at any replay.
//   - Its work is bounded by the size of the command and of the data that it names. Its row
//     states by how much; see cost.go.
//
// # Adding a command
//
// Add a row and a handler to the family's file, and a case to its transcript in
// cluster-test/conformance/testdata. The row needs a [Spec.Since], and the flag [TenureOnly] if Redis
// lacks the command. The tests of package fsm take the command from the table: they hold it to its
// cost, check that it cannot see what has expired, and replay it in random logs.
package command
