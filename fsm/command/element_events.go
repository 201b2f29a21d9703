package command

import "github.com/tenuredb/tenure/fsm/internal/keyspace"

// An elementChange collects the elements that one command changes, for its event.
type elementChange struct {
	tx    *Tx
	kind  *elementKind
	key   string
	count int
	names []string // only if they will be published
}

func (k *elementKind) changeAt(tx *Tx, key string) elementChange {
	return elementChange{tx: tx, kind: k, key: key}
}

func (tx *Tx) changeOf(h keyspace.Hash) elementChange { return hashFields.changeAt(tx, h.Key()) }

func (c *elementChange) add(name string) {
	c.count++
	if c.tx.Journal.NamesElements(c.kind.class) {
		c.names = append(c.names, name)
	}
}

// notify announces the event, unless no element has changed.
func (c *elementChange) notify(event string) {
	if c.count > 0 {
		c.tx.Notify(c.kind.class, event, c.key, c.names...)
	}
}

// notifyRemoval announces that the elements were deleted.
func (c *elementChange) notifyRemoval() {
	if c.count > 0 {
		c.tx.NotifyRemoval(c.kind.class, c.kind.removal, c.key, c.names...)
	}
}

// notifyDeadline announces that the elements were given deadline d.
func (c *elementChange) notifyDeadline(d keyspace.Deadline) {
	switch {
	case d == keyspace.Never:
		c.notify(c.kind.persist)
	case c.tx.Elapsed(d):
		c.notifyRemoval()
	default:
		c.notify(c.kind.expire)
	}
}
