package keyspace

import "github.com/tenuredb/tenure/fsm/internal/chunked"

// An Item describes a key as it was when it was looked up.
type Item struct {
	Type     Type
	Deadline Deadline
	Value    chunked.String // of a string
}

func (ent *entry) item() Item {
	return Item{Type: ent.kind(), Deadline: ent.deadline, Value: ent.text()}
}
