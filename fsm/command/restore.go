package command

import (
	"cmp"
	"math"
	"strings"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

const restoring = Write | Admin | NoScript

var backupCommands = []Spec{
	{
		Name: "backup", Arity: -2, Flags: Own, Group: GroupServer,
		Summary: "What tenure backup and tenure restore send.",
	},
	{
		Name: "backup|open", Arity: 2, Flags: Admin | NoScript, everyKey: acl.Read, Group: GroupServer,
		Summary: "Freezes a copy of the data, for this connection to read.",
	},
	{
		Name: "backup|read", Arity: 2, Flags: Admin | NoScript, everyKey: acl.Read, Group: GroupServer,
		Summary: "Returns the next bytes of that backup, or null at its end.",
	},
	{
		Name: "backup|load", Arity: 5, Flags: restoring, secrets: from(4), everyKey: acl.Write, Group: GroupServer, Since: versions.Operations, cost: byArgs, run: backupLoad,
		Syntax: "id offset bytes", Summary: "Stages the next bytes of a backup beside the data. Offset 0 begins anew.",
	},
	{
		Name: "backup|commit", Arity: -3, Flags: restoring, everyKey: acl.Write, Group: GroupServer, Since: versions.Operations, cost: byReconfiguring, run: backupCommit,
		Syntax: "id [FORCE]", Summary: "Puts a staged backup in the place of the data. There must be no keys, unless FORCE is given.",
	},
	{
		Name: "backup|abort", Arity: 3, Flags: restoring, everyKey: acl.Write, Group: GroupServer, Since: versions.Operations, cost: byArgs, run: backupAbort,
		Syntax: "id", Summary: "Drops a staged backup.",
	},
	{
		Name: "backup|help", Arity: 2, Flags: Loading | Stale, Group: GroupServer,
		Summary: "Lists the subcommands of BACKUP.",
	},
}

const (
	// stagingPatience is how many milliseconds a staged backup waits for more.
	stagingPatience = 5 * 60_000
	maxStagingID    = 64
)

const errNotStaged replyError = "ERR this restore has ended: another took its place, or it paused for over 5 minutes"

// A staging is a backup on its way in. It is replicated like the data, so a restore
// outlives a failover, and no client sees any of it before all of it.
type staging struct {
	id      string
	touched int64
	backupLoader
}

// DropAbandoned frees a staged backup whose client has gone quiet.
func (s *Shared) DropAbandoned(now int64) {
	if s.staging != nil && now-s.staging.touched > stagingPatience {
		s.staging = nil
	}
}

func (s *Shared) staged(id string) (*staging, bool) {
	return s.staging, s.staging != nil && s.staging.id == id
}

func backupLoad(tx *Tx, args Args) reply.Value {
	id, slice := args[1], args[3]
	offset, err := ParseInt(args[2])
	switch {
	case err != nil:
		return reply.Err(err)
	case len(id) > maxStagingID:
		return reply.Errorf("ERR the id may have at most %d bytes", maxStagingID)
	case offset == 0:
		tx.shared.staging = &staging{id: strings.Clone(id), backupLoader: newBackupLoader()}
	}
	s, ok := tx.shared.staged(id)
	switch {
	case !ok:
		return reply.Err(errNotStaged)
	case offset != s.offset:
		return reply.Errorf("ERR the restore stands at offset %d, not %d", s.offset, offset)
	}
	s.touched = tx.Now()
	if err := s.feed(slice, tx.ClusterVersion); err != nil {
		tx.shared.staging = nil
		return reply.Errorf("ERR the backup cannot be restored: %v", err)
	}
	if tx.MaxMemory > 0 && int64(s.keys.Bytes()+s.held.bytes+s.chunks.Held()) > tx.MaxMemory+memoryLeeway {
		tx.shared.staging = nil
		return reply.Errorf("OOM the backup holds more data than maxmemory, %d bytes", tx.MaxMemory)
	}
	return reply.Int(s.offset)
}

func backupCommit(tx *Tx, args Args) reply.Value {
	force := len(args) == 3 && Keyword(args[2]) == "FORCE"
	if len(args) > 2 && !force {
		return reply.Err(ErrSyntax)
	}
	s, ok := tx.shared.staged(args[1])
	if !ok {
		return reply.Err(errNotStaged)
	}
	switch err := cmp.Or(s.finish(), s.policies.checkFeeds(s.keys)); {
	case err != nil:
		return reply.Errorf("ERR the backup cannot be restored: %v", err)
	case !force && !tx.IsEmpty():
		return reply.Errorf("NOTEMPTY the cluster holds keys")
	case !force && s.info.Time > tx.Now():
		return reply.Errorf("EARLY the backup was taken %d ms ahead of this cluster's time, so what had expired would come back", s.info.Time-tx.Now())
	}
	tx.Replace(s.keys)
	tx.journal.Restore = &Restore{s.info, force}
	tx.setPolicies(s.policies)
	tx.shared.events, tx.shared.held, tx.shared.staging = s.events, s.held, nil
	for _, source := range s.sources() {
		tx.shared.addScript(source)
	}
	return reply.OK()
}

func backupAbort(tx *Tx, args Args) reply.Value {
	_, ok := tx.shared.staged(args[1])
	if ok {
		tx.shared.staging = nil
	}
	return reply.Bit(ok)
}

func (s *staging) fork() *staging {
	if s == nil {
		return nil
	}
	fork := *s
	fork.chunks, fork.settings, fork.keys = s.chunks.Fork(), s.settings.fork(), s.keys.Fork()
	return &fork
}

func (s *staging) encode(w *wire.ChunkWriter, version versions.Version) error {
	b := wire.AppendBool(nil, s != nil)
	if s == nil {
		return w.Record(b)
	}
	b = wire.AppendInt(wire.AppendInt(wire.AppendString(b, s.id), s.touched), s.offset)
	if err := w.Record(wire.AppendSize(s.chunks.Append(s.info.append(b)), s.keys.Len())); err != nil {
		return err
	}
	if err := s.settings.encode(w, version); err != nil {
		return err
	}
	return s.keys.EncodeKeys(w)
}

func decodeStaging(stream *wire.ChunkReader, version versions.Version) (*staging, error) {
	r, err := stream.Expect()
	if err != nil || !r.Bool() {
		return nil, err
	}
	s := &staging{id: strings.Clone(r.Text()), touched: r.Int()}
	s.offset, s.info, s.chunks = max(r.Int(), 0), readBackupInfo(r), wire.ReadChunkFeeder(r)
	count := r.Size(math.MaxInt)
	if s.settings, err = decodeSettings(stream, version); err != nil {
		return nil, err
	}
	s.keys, err = keyspace.DecodeKeys(stream, count)
	return s, err
}
