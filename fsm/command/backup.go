package command

import (
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/internal/store"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

const restoring = Write | Admin | NoScript

var backupCommands = []Spec{
	{
		Name: "backup", Arity: -2, Flags: TenureOnly, Group: GroupServer,
		Summary: "What tenure backup, tenure export and tenure restore send.",
	},
	{
		Name: "backup|open", Arity: -2, Flags: Admin | NoScript, everyKey: acl.Read, Group: GroupServer,
		Syntax: "[USERS | RDB release]", Summary: "Freezes a copy of the data, for this connection to read as a backup, or as an RDB file for a release such as redis-7.2. USERS adds the users, and needs the right to ACL LIST.",
	},
	{
		Name: "backup|read", Arity: 2, Flags: Admin | NoScript, everyKey: acl.Read, Group: GroupServer,
		Summary: "Returns the next bytes of that backup, or null at its end. An RDB file ends with an array, whose one item says in JSON what the file lacks.",
	},
	{
		Name: "backup|load", Arity: 5, Flags: restoring, secrets: secretsFrom(4), everyKey: acl.Write, Group: GroupServer, Since: versions.Operations, cost: byArgs, run: backupLoad,
		Syntax: "id offset bytes", Summary: "Stages the next bytes of a backup beside the data. Offset 0 begins anew.",
	},
	{
		Name: "backup|commit", Arity: -3, Flags: restoring, everyKey: acl.Write, Group: GroupServer, Since: versions.Operations, cost: byReconfiguring, run: backupCommit,
		Syntax: "id [FORCE]", Summary: "Puts a staged backup in the place of the data. There must be no keys, and no library that it lacks, unless FORCE is given.",
	},
	{
		Name: "backup|abort", Arity: 3, Flags: restoring, everyKey: acl.Write, Group: GroupServer, Since: versions.Operations, cost: byArgs, run: backupAbort,
		Syntax: "id", Summary: "Drops a staged backup.",
	},
}

const maxStagingID = 64

const errNotStaged replyError = "ERR this restore has ended: another took its place, or it paused for over 5 minutes"

func backupLoad(tx *Tx, args Args) reply.Value {
	id, slice := args[1], args[3]
	offset, err := ParseInt(args[2])
	switch {
	case err != nil:
		return reply.Err(err)
	case len(id) > maxStagingID:
		return reply.Errorf("ERR the id may have at most %d bytes", maxStagingID)
	case offset == 0:
		if err := tx.BeginStaging(id); err != nil {
			return reply.Err(err)
		}
	}
	s, ok := tx.Shared.Staged(id)
	switch {
	case !ok:
		return reply.Err(errNotStaged)
	case offset != s.Offset:
		return reply.Errorf("ERR the restore stands at offset %d, not %d", s.Offset, offset)
	}
	s.LastLoad = tx.Now()
	if err := tx.LoadStaging(slice); err != nil {
		tx.Shared.Staging = nil
		return reply.Errorf("ERR the backup cannot be restored: %v", err)
	}
	if tx.isTooLargeToRestore(s.Bytes()) {
		tx.Shared.Staging = nil
		return reply.Errorf("OOM the backup holds more data than maxmemory, %d bytes", tx.MaxMemory)
	}
	return reply.Int(s.Offset)
}

// isTooLargeToRestore allows some leeway, unless that part of the backup would be evicted at once.
func (tx *Tx) isTooLargeToRestore(bytes int64) bool {
	switch {
	case tx.MaxMemory == 0:
		return false
	case tx.Shared.Memory.Evicts():
		return bytes > tx.MaxMemory
	}
	return bytes > tx.MaxMemory+store.MemoryLeeway
}

func backupCommit(tx *Tx, args Args) reply.Value {
	force := len(args) == 3 && Keyword(args[2]) == "FORCE"
	if len(args) > 2 && !force {
		return reply.Err(ErrSyntax)
	}
	s, ok := tx.Shared.Staged(args[1])
	if !ok {
		return reply.Err(errNotStaged)
	}
	err := tx.CheckStaging()
	lost := tx.Shared.Libraries.FirstMissingFrom(&s.Libraries)
	switch {
	case err != nil:
		return reply.Errorf("ERR the backup cannot be restored: %v", err)
	case !force && !tx.IsEmpty():
		return reply.Errorf("NOTEMPTY the cluster holds keys")
	case !force && lost != nil && s.Info.Version.Has(versions.Functions):
		return reply.Errorf("HASLIBRARY the backup would remove or change the cluster's library '%s'", excerpt(lost.Name, maxExcerpt))
	case !force && s.Info.Time > tx.Now():
		return reply.Errorf("EARLY the backup was taken %d ms ahead of this cluster's time, so what had expired would come back", s.Info.Time-tx.Now())
	}
	tx.CommitStaging(force)
	return reply.OK()
}

func backupAbort(tx *Tx, args Args) reply.Value {
	_, ok := tx.Shared.Staged(args[1])
	if ok {
		tx.Shared.Staging = nil
	}
	return reply.Bit(ok)
}
