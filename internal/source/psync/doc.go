// Package psync attaches to a Redis or Valkey as a replica, and turns its stream of writes into
// commands that Tenure takes.
//
//	link, err := psync.Dial(ctx, master, limits, stored)
//	defer link.Close()
//	if link.IsFullCopy() {
//		snapshot, size, err := link.Snapshot()
//		// Load it. If it has the auxiliary field repl-stream-db, call link.Select.
//	}
//	for {
//		units, err := link.Next()
//		// Apply them, store the last one's End, and call link.Applied.
//	}
//
// # Deadlines
//
// Redis 6.2 sends TTLs as its clients gave them. A link makes them absolute by the master's clock, and
// for that reads TIME, INFO and PTTL on connections of its own. Later releases send deadlines.
//
// # Errors
//
// After any error a link can only be closed. What to do next depends on the error:
//
//   - [source.IsUnavailable]: find the master again, and dial with the stored position.
//   - [ErrNeedsCopy]: begin the copy again, of all masters.
//   - [ErrRefused]: the server does not serve replicas, or not to this user.
//   - [source.IsWrongLogin], or any other: give up. The message says why.
//
// # Sentinel
//
// A link announces no port. So a sentinel cannot reach it, and never promotes it.
package psync
