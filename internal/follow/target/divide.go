package target

import (
	"errors"
	"slices"
	"strconv"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/slots"
)

var (
	errOtherDatabase = errors.New("the target is sharded, so it has only database 0")
	errCrossSlot     = errors.New("its keys are in different slots, and the target is sharded. Give them one hash tag")
)

// A division is the commands of a unit, by the shard that must run them.
type division struct {
	shards []*shard
	shares [][][]string // for each shard, its commands
	db     int          // that the source has selected
}

// divide returns each shard's commands, which are all for database 0. Every slot must have a shard. It fails with a [RefusedError].
func divide(u Unit, shards []*shard) ([][][]string, error) {
	d := division{shards: shards, shares: make([][][]string, len(shards)), db: u.DB}
	for _, args := range u.Commands {
		if err := d.add(args); err != nil {
			return nil, u.refusal(d.db, args, err)
		}
	}
	return d.shares, nil
}

func (d *division) add(args []string) error {
	call, err := command.Parse(args)
	if err != nil {
		return err
	}
	if call.Spec.Is(command.SelectsDB) {
		d.db, err = strconv.Atoi(args[1])
		return err
	}
	if err := call.CheckOnShard(); err != nil {
		return err
	}
	slot, hasKeys, crossSlot := call.Slot()
	isMessage := call.Spec.Group == command.GroupPubSub
	switch {
	case hasKeys && d.db != 0 && !isMessage:
		return errOtherDatabase
	case crossSlot != nil:
		return d.addKeyByKey(call)
	case hasKeys:
		d.addTo(slot, args)
	case isMessage: // one shard passes it on to the others
		d.shares[0] = append(d.shares[0], args)
	case call.Spec.Name == "flushdb" && d.db != 0: // the target has nothing of that database
	default:
		for i := range d.shares {
			d.shares[i] = append(d.shares[i], args)
		}
	}
	return nil
}

// addKeyByKey takes a call whose keys are in several slots. It divides those that cluster clients divide too.
func (d *division) addKeyByKey(call command.Call) error {
	if !slices.Contains([]string{"del", "unlink", "mset"}, call.Spec.Name) {
		return errCrossSlot
	}
	for part := range slices.Chunk(call.Args[1:], call.Spec.Keys.Step) {
		d.addTo(slots.Of(part[0]), append([]string{call.Args[0]}, part...))
	}
	return nil
}

func (d *division) addTo(slot slots.Slot, args []string) {
	owner := slices.IndexFunc(d.shards, func(s *shard) bool { return s.slots.Has(slot) })
	d.shares[owner] = append(d.shares[owner], args)
}
