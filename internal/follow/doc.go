// Package follow makes a Tenure cluster a replica of a Redis or Valkey, until it is cut over.
//
// A [Follower] is one run of the tool. It keeps nothing on disk: the cluster stores each master's position with
// the writes that it covers. The run has these parts:
//
//   - An attachment is one link to each of the source's masters (attach.go). If any link breaks, all are opened
//     anew. If any master cannot continue from its position, all send a snapshot, and the copy begins again.
//   - A feed passes one master's snapshot and stream to the writer (feed.go, snapshot.go).
//   - The writer, in package target, outlasts the attachments. So an outage of the cluster breaks no link, and a
//     broken link loses nothing that has been read.
//   - The watcher polls the cluster, to notice a request to cut over, an abort, or another run (watch.go).
//
// Nothing is changed until every master has agreed to serve a replica, and one has begun to send (begin.go).
//
// [CutOver] runs in another process, and speaks to the follower only through the cluster: it posts a request,
// which the follower grants or refuses (grant.go). Only the follower can tell whether all writes have come.
// It shows at once that it has seen a request, by an empty transaction, so that a request to nobody soon fails.
package follow
