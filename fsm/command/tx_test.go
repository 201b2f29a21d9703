package command

import (
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/store"
)

// newTx returns a Tx on an empty state, at Unix milliseconds now.
func newTx(now int64) *Tx {
	tx := new(Tx)
	tx.Begin(keyspace.New().Write(now), store.NewShared())
	return tx
}
