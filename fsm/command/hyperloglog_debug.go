package command

import (
	"github.com/tenuredb/tenure/fsm/internal/hll"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

const errNoSketch replyError = "ERR The specified key does not exist"

func pfdebug(tx *Tx, args Args) reply.Value {
	key := args[1]
	sketch, exists, err := tx.loadSketch(key)
	switch {
	case err != nil:
		return reply.Err(err)
	case !exists:
		return reply.Err(errNoSketch)
	}
	switch Keyword(args[0]) {
	case "ENCODING":
		if sketch.IsDense() {
			return reply.Status("dense")
		}
		return reply.Status("sparse")
	case "DECODE":
		tx.Spend(keyspace.StepWork.Times(len(sketch.String())))
		runs, err := sketch.Runs()
		if err != nil {
			return reply.Err(err)
		}
		return reply.Bulk(runs)
	case "TODENSE":
		if err := tx.makeDense(key, sketch); err != nil {
			return reply.Err(err)
		}
		return reply.Bit(!sketch.IsDense())
	case "GETREG":
		return tx.listRegisters(key, sketch)
	}
	return reply.Errorf("ERR Unknown PFDEBUG subcommand '%s'", excerpt(args[0], maxExcerpt))
}

// makeDense stores the sketch at key in the dense encoding, unless it has that already.
func (tx *Tx) makeDense(key string, sketch hll.Sketch) error {
	if sketch.IsDense() {
		return nil
	}
	tx.Spend(rewritingWork)
	dense, err := sketch.Dense()
	if err != nil {
		return err
	}
	return tx.storeSketch(key, dense)
}

// listRegisters is PFDEBUG GETREG. As in Redis, it leaves the sketch dense.
func (tx *Tx) listRegisters(key string, sketch hll.Sketch) reply.Value {
	var registers hll.Registers
	err := registers.Include(sketch)
	if err == nil {
		err = tx.makeDense(key, sketch)
	}
	if err != nil {
		return reply.Err(err)
	}
	ranks := tx.newItems(len(registers))
	for _, rank := range registers {
		ranks = append(ranks, reply.Int(int(rank)))
	}
	return reply.Array(ranks...)
}
