package shard

import "github.com/tenuredb/tenure/fsm/internal/wire"

// AppendState encodes a state, which may be nil, and its ledger for a snapshot.
func AppendState(b []byte, s *State, l Ledger) []byte {
	c := &codec{out: b}
	optional(c, &s, (*State).fields)
	if s != nil {
		l.fields(c)
	}
	return c.out
}

// ReadState decodes what AppendState wrote. It reports errors through r.
func ReadState(r *wire.Reader) (s *State, l Ledger) {
	c := &codec{in: r}
	optional(c, &s, (*State).fields)
	if s != nil {
		l.fields(c)
		s.Owned = s.Map.Slots(s.Self)
	}
	return s, l
}

func (s *Shard) fields(c *codec) {
	c.id(&s.ID)
	c.text(&s.Name)
	c.text(&s.Group)
	c.count(&s.Revision)
	list(c, &s.Members, (*Member).fields)
}

func (m *Member) fields(c *codec) {
	c.text(&m.ID)
	c.text(&m.Addr)
	c.text(&m.PeerAddr)
	c.flag(&m.Leads)
	c.flag(&m.Healthy)
}

func (r *Roster) fields(c *codec) {
	c.count(&r.Revision)
	c.id(&r.LastID)
	list(c, &r.Shards, (*Shard).fields)
}

func (o *Outgoing) fields(c *codec) {
	c.count(&o.Number)
	c.id(&o.To)
	c.slots(&o.Slots)
	c.count(&o.Epoch)
	c.count(&o.Attempt)
	number(c, &o.Phase, Released)
	c.int(&o.Since)
}

func (a *Attempt) fields(c *codec) {
	c.id(&a.From)
	c.count(&a.Number)
}

func (i *Incoming) fields(c *codec) {
	i.Attempt.fields(c)
	c.slots(&i.Slots)
	c.count(&i.Epoch)
	c.count(&i.Batches)
	c.flag(&i.Prepared)
	list(c, &i.Receipts, (*Receipt).fields)
}

func (s *State) fields(c *codec) {
	c.text(&s.Cluster)
	c.id(&s.Self)
	s.Roster.fields(c)
	s.Map.fields(c)
	optional(c, &s.Outgoing, (*Outgoing).fields)
	optional(c, &s.Incoming, (*Incoming).fields)
	c.flag(&s.Sweeping)
	c.count(&s.Attempts)
	c.text(&s.Cancelled)
	c.slots(&s.Disowned)
	c.flag(&s.Retired)
	c.text(&s.PausedBy)
	c.int(&s.PausedUntil)
}

func (o *Outbox) fields(c *codec) {
	c.text(&o.Feed)
	c.count(&o.Removed)
}

func (r *Receipt) fields(c *codec) {
	c.text(&r.Feed)
	c.id(&r.From)
	c.count(&r.Last)
}

func (l *Ledger) fields(c *codec) {
	c.count(&l.Highest)
	list(c, &l.Outboxes, (*Outbox).fields)
	list(c, &l.Receipts, (*Receipt).fields)
}
