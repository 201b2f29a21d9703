package command

import (
	"fmt"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/versions"
)

// memoryLeeway is how far past maxmemory a transaction or script may go once it has
// written. To refuse it there would leave it half done.
const memoryLeeway = 64 << 20

// memoryCeiling is how far past maxmemory the commands that are marked [Grows] may go. Workers
// need some of them to make room in a feed, and feeds stop at memoryLeeway.
const memoryCeiling = 2 * memoryLeeway

// refuse returns why a call must not run. The client's node has checked the same, but its
// copy of the users may lag, and the leader's limits may be tighter than its own.
func (tx *Tx) refuse(call Call) error {
	if call.Ran() {
		return nil // it passed at its rehearsal, on this very state
	}
	if err := tx.authorize(call); err != nil {
		return err
	}
	switch spec := call.Spec; {
	case spec.Since > tx.ClusterVersion:
		return call.CheckVersion(tx.ClusterVersion)
	case !spec.IsLogged():
		return nil
	case spec.Is(DenyOOM) && tx.isFull(), spec.Is(Grows) && tx.ClusterVersion.Has(versions.GrowthLimit) && tx.excess() > memoryCeiling:
		return errOOM
	case len(call.Args) > tx.Limits.Args:
		return fmt.Errorf("ERR the command has more than the leader's limit of %d arguments", tx.Limits.Args)
	case call.Size() > tx.Limits.Command && call.Body == nil:
		return fmt.Errorf("ERR the command is larger than the leader's limit of %d bytes", tx.Limits.Command)
	}
	for _, arg := range call.Args {
		if len(arg) > tx.Limits.String {
			return errTooLong
		}
	}
	return tx.guardFeeds(call)
}

func (tx *Tx) authorize(call Call) error {
	if tx.user == nil {
		if call.Spec.Is(EndsWatches) {
			return nil
		}
		return acl.ErrNoAuth
	}
	if denial := call.Denial(tx.user); denial != nil && !call.Spec.Is(EndsWatches) {
		return denial
	}
	return nil
}

// isFull reports whether the data must not grow.
func (tx *Tx) isFull() bool {
	if tx.MaxMemory == 0 {
		return tx.OverMemory
	}
	excess := tx.excess()
	return excess > memoryLeeway || excess > 0 && !tx.begun
}

// excess is the bytes by which the data is past maxmemory. It is 0 if there is no such limit.
func (tx *Tx) excess() int64 {
	if tx.MaxMemory == 0 {
		return 0
	}
	return int64(tx.Bytes()+tx.shared.held.bytes) - tx.MaxMemory
}
