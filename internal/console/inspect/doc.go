// Package inspect reads everything that the console shows, with ordinary commands over one RESP3
// connection. It holds the console's logic, so that the page only draws.
//
// Each function takes a query and returns a result. Both travel as JSON:
//
//   - Users' bytes are a [Text].
//   - An integer that can exceed 2⁵³ is a decimal string. That includes every deadline, and "now". Both
//     are cluster time in Unix milliseconds. A deadline is absent if there is none.
//   - A cursor is an opaque string. It is empty in the first query, and absent from the last result.
//   - A list that is empty is absent.
//   - A part that the user may not see is absent, and a [Denial] under "denied" names the missing right.
//     Keys that the user may not read are left out, and so are their names.
//
// No function writes. The connection should have CLIENT NO-TOUCH ON, so that looking at a value does
// not count as a use, and READONLY, so that reads work without a leader. A function may leave another
// database selected.
//
// Every call does a bounded amount of work. There are no transactions, so a key can expire or change
// between two commands. Lists then leave it out, and [Key] starts again.
package inspect
