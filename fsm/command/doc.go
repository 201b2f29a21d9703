// Package command describes every command in one table, and runs those that
// touch data.
//
// Dispatch, COMMAND and the command reference all come from the table's [Spec]s.
// Each family keeps its rows in a file of its own, beside their handlers.
//
// A handler reads like its manual page: parse, look up, decide, change, reply. It
// validates everything before it changes anything, as there is no rollback. It
// never checks for expiry or touches an index; the keyspace does. What it does may
// depend only on its arguments and its [Tx], because every node must do the same,
// today and at any replay. Its work is bounded by the size of the command and of
// the data that it names, and its row states by how much; see cost.go. A new command also
// needs an example in fsm/costs_examples_test.go, where a test holds it to that cost.
package command
