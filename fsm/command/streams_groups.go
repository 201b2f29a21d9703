package command

import (
	"cmp"
	"fmt"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	errGroupNeedsKey replyError = "ERR The XGROUP subcommand requires the key to exist. " +
		"Note that for CREATE you may want to use the MKSTREAM option to create an empty stream automatically."
	errGroupExists replyError = "BUSYGROUP Consumer Group name already exists"
	errEntriesRead replyError = "ERR value for ENTRIESREAD must be positive or -1"
)

// errSubcommandSyntax is the error for bad options of a subcommand, which is args[0].
func (tx *Tx) errSubcommandSyntax(args Args) error {
	return replyError("ERR unknown subcommand or wrong number of arguments for '" + args[0] + "'. Try " + Keyword(tx.spec.Parent.Name) + " HELP.")
}

// checkStreamName judges the name of a group or a consumer that may be created.
func checkStreamName(name string) error {
	if len(name) > keyspace.MaxStreamName {
		return fmt.Errorf("ERR the name of a group or a consumer may have at most %d bytes", keyspace.MaxStreamName)
	}
	return nil
}

// group finds a consumer group. The suffix ends the error for a missing key or group.
func (tx *Tx) group(key, name, suffix string) (keyspace.Group, error) {
	s, err := tx.Stream(key)
	g, ok := s.Group(name)
	if err == nil && !ok {
		err = replyError("NOGROUP No such key '" + excerpt(key, maxExcerpt) + "' or consumer group '" + excerpt(name, maxExcerpt) + "'" + suffix)
	}
	return g, err
}

// subcommandGroup finds the group in "subcommand key group". It fails with noKey if the key is
// missing.
func (tx *Tx) subcommandGroup(args Args, noKey error) (keyspace.Group, error) {
	s, err := tx.existingStream(args[1], noKey)
	g, ok := s.Group(args[2])
	if err == nil && !ok {
		err = replyError("NOGROUP No such consumer group '" + excerpt(args[2], maxExcerpt) + "' for key name '" + excerpt(args[1], maxExcerpt) + "'")
	}
	return g, err
}

// seeConsumer notes that a consumer was seen, and reports whether it is new.
func (tx *Tx) seeConsumer(g keyspace.Group, name string) (created bool) {
	created = g.See(name)
	if created {
		tx.Notify(events.Stream, "xgroup-createconsumer", g.Stream().Key())
	}
	return created
}

// parseGroupOptions reads what follows "subcommand key group id".
func (tx *Tx) parseGroupOptions(args Args, mayMake bool) (read int64, makes bool, err error) {
	read = keyspace.Unknown
	for options := args[4:]; len(options) > 0 && err == nil; options = options[1:] {
		option := Keyword(options[0])
		switch {
		case option == "MKSTREAM" && mayMake:
			makes = true
		case option == "ENTRIESREAD" && len(options) > 1:
			options = options[1:]
			read, err = ParseInt(options[0])
			if read < keyspace.Unknown {
				err = errEntriesRead
			}
		default:
			err = tx.errSubcommandSyntax(args)
		}
	}
	return read, makes, err
}

func xgroupCreate(tx *Tx, args Args) reply.Value {
	const mostArgs = 7
	read, makes, err := tx.parseGroupOptions(args, true)
	if err != nil {
		return reply.Err(err)
	}
	s, err := tx.Stream(args[1])
	id := s.LastID()
	switch {
	case err != nil:
	case !s.Exists() && !makes:
		err = errGroupNeedsKey
	case len(args) > mostArgs:
		err = tx.errSubcommandSyntax(args)
	case args[3] != "$":
		id, err = parseID(args[3])
	}
	err = cmp.Or(err, checkStreamName(args[2]))
	if err != nil {
		return reply.Err(err)
	}
	s.Create()
	if !s.CreateGroup(args[2], keyspace.Cursor{Delivered: id, Read: min(read, s.Header().Added)}) {
		return reply.Err(errGroupExists)
	}
	tx.Notify(events.Stream, "xgroup-create", s.Key())
	return reply.OK()
}

func xgroupSetID(tx *Tx, args Args) reply.Value {
	const mostArgs = 6
	read, _, err := tx.parseGroupOptions(args, false)
	if err != nil {
		return reply.Err(err)
	}
	g, err := tx.subcommandGroup(args, errGroupNeedsKey)
	s := g.Stream()
	id := s.LastID()
	switch {
	case err != nil:
	case len(args) > mostArgs:
		err = tx.errSubcommandSyntax(args)
	case args[3] != "$":
		id, err = parseBound(args[3], 0)
	}
	if err != nil {
		return reply.Err(err)
	}
	g.SetCursor(keyspace.Cursor{Delivered: id, Read: min(read, s.Header().Added)})
	tx.Notify(events.Stream, "xgroup-setid", s.Key())
	tx.WakeReaders(s)
	return reply.OK()
}

func xgroupDestroy(tx *Tx, args Args) reply.Value {
	s, err := tx.existingStream(args[1], errGroupNeedsKey)
	if err != nil {
		return reply.Err(err)
	}
	g, found := s.Group(args[2])
	if found {
		g.Destroy()
		tx.Notify(events.Stream, "xgroup-destroy", s.Key())
		tx.Journal.Dropped(tx.Selected(), s.Key(), keyspace.TypeStream)
	}
	return reply.Bit(found)
}

func xgroupCreateConsumer(tx *Tx, args Args) reply.Value {
	g, err := tx.subcommandGroup(args, errGroupNeedsKey)
	err = cmp.Or(err, checkStreamName(args[3]))
	if err != nil {
		return reply.Err(err)
	}
	_, found := g.Consumer(args[3])
	return reply.Bit(!found && tx.seeConsumer(g, args[3]))
}

func xgroupDelConsumer(tx *Tx, args Args) reply.Value {
	g, err := tx.subcommandGroup(args, errGroupNeedsKey)
	if err != nil {
		return reply.Err(err)
	}
	c, found := g.Consumer(args[3])
	if found {
		g.DeleteConsumer(args[3])
		tx.Notify(events.Stream, "xgroup-delconsumer", args[1])
	}
	return reply.Int(c.Pending)
}
