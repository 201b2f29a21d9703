// Package effects turns what a log entry changes into Redis's replication stream, so that Redis can be a replica
// of any node.
//
// The keyspace tells a [Recorder] of each change, in the few methods through which all changes pass. So no command
// knows of this package unless it changes something besides keys. What a script, a policy, an expiry or SPOP did
// arrives as plain commands, which depend on no clock and no random choice.
//
// # What a replica holds
//
// A replica holds what the keyspace stores, overdue or not. Redis treats overdue keys and fields as alive when it
// runs its master's commands, and never deletes them by itself, so every expiry is sent as a deletion. Members are
// sent without their deadlines. Leases and the records of ONCE are not sent at all.
//
// # The stream
//
// An entry's bytes begin with SELECT, so a replica can join at any entry. [Recorder.EndGroup] divides them into
// groups that must be applied as one, and a group of several commands is put within MULTI and EXEC. Within a
// group, consecutive changes of one kind to one key are joined into one command.
//
// The stream is no part of any format, and recording changes neither the state nor the metered work.
package effects
