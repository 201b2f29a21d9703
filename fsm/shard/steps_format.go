package shard

import (
	"fmt"
	"slices"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// kinds has every type of step. A step is encoded as its index here, and then its fields, so new kinds go at the end.
var kinds = []kind{
	kindOf[Init](), kindOf[Enlist](), kindOf[Retire](), kindOf[Delist](), kindOf[Adopt](), kindOf[Learn](),
	kindOf[Begin](), kindOf[Sweep](), kindOf[Restart](), kindOf[Freeze](), kindOf[Release](), kindOf[Finish](), kindOf[Cancel](),
	kindOf[Open](), kindOf[Load](), kindOf[Prepare](), kindOf[Take](), kindOf[Drop](),
	kindOf[Deliver](), kindOf[Acknowledge](), kindOf[Publish](), kindOf[Pause](), kindOf[Resume](),
}

type kind struct {
	create  func() Step
	matches func(Step) bool
}

func kindOf[T any, P interface {
	*T
	Step
}]() kind {
	return kind{
		create: func() Step { return P(new(T)) },
		matches: func(s Step) bool {
			_, matches := s.(P)
			return matches
		},
	}
}

func indexOf(s Step) byte {
	return byte(slices.IndexFunc(kinds, func(k kind) bool { return k.matches(s) }))
}

// Encode returns a step as it is stored in the log.
func Encode(s Step) string {
	c := &codec{out: []byte{indexOf(s)}}
	s.fields(c)
	return string(c.out)
}

// Decode reverses Encode. The long strings of the step share the memory of data.
func Decode(data string) (Step, error) {
	r := wire.NewReader(data)
	index := int(r.Byte())
	if index >= len(kinds) {
		return nil, fmt.Errorf("there is no step of kind %d", index)
	}
	s := kinds[index].create()
	s.fields(&codec{in: r})
	return s, r.Finish()
}

// Is reports whether data is an encoded step of the type S, without decoding it.
func Is[S Step](data string) bool {
	var step S
	return data != "" && data[0] == indexOf(step)
}

func (s *Init) fields(c *codec) {
	c.text(&s.Cluster)
	s.Self.fields(c)
}

func (s *Enlist) fields(c *codec) { s.Shard.fields(c) }

func (*Retire) fields(*codec) {}

func (s *Delist) fields(c *codec) { c.id(&s.ID) }

func (s *Adopt) fields(c *codec) {
	c.text(&s.Cluster)
	c.id(&s.To)
	s.Roster.fields(c)
	s.Map.fields(c)
	c.payload(&s.Common)
}

func (s *Learn) fields(c *codec) {
	list(c, &s.Shards, (*Shard).fields)
	s.Map.fields(c)
	c.count(&s.Revision)
}

func (s *Begin) fields(c *codec) {
	c.count(&s.Number)
	c.id(&s.To)
	c.slots(&s.Slots)
}

func (*Sweep) fields(*codec) {}

func (*Restart) fields(*codec) {}

func (s *Freeze) fields(c *codec) { c.count(&s.Attempt) }

func (s *Release) fields(c *codec) { c.count(&s.Attempt) }

func (s *Finish) fields(c *codec) { c.count(&s.Attempt) }

func (s *Cancel) fields(c *codec) {
	c.count(&s.Move)
	c.text(&s.Reason)
}

func (s *Open) fields(c *codec) {
	s.Attempt.fields(c)
	c.slots(&s.Slots)
	c.count(&s.Epoch)
}

func (s *Load) fields(c *codec) {
	s.Attempt.fields(c)
	c.count(&s.Number)
	c.payload(&s.Changes)
}

func (s *Prepare) fields(c *codec) {
	s.Attempt.fields(c)
	c.count(&s.Batches)
	c.int(&s.FrozenAt)
	c.int(&s.LastToken)
	list(c, &s.Receipts, (*Receipt).fields)
}

func (s *Take) fields(c *codec) {
	s.Attempt.fields(c)
	c.int(&s.NotBefore)
	c.slot(&s.Slot)
	c.count(&s.Epoch)
}

func (s *Drop) fields(c *codec) { s.Attempt.fields(c) }

func (s *Deliver) fields(c *codec) {
	c.id(&s.From)
	c.text(&s.Feed)
	c.count(&s.First)
	list(c, &s.Expiries, func(e *string, c *codec) { c.payload(e) })
	c.count(&s.Backlog)
}

func (s *Acknowledge) fields(c *codec) {
	c.text(&s.Feed)
	c.count(&s.Last)
}

func (s *Publish) fields(c *codec) { list(c, &s.Messages, (*Message).fields) }

func (s *Pause) fields(c *codec) {
	c.text(&s.Token)
	c.int(&s.Millis)
}

func (s *Resume) fields(c *codec) { c.text(&s.Token) }

func (m *Message) fields(c *codec) {
	c.text(&m.Channel)
	c.text(&m.Payload)
}
