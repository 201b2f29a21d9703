package shard

import (
	"errors"
	"math"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/slots"
)

// A codec either writes values or reads them. A type lists its fields once, for both directions.
type codec struct {
	out []byte
	in  *wire.Reader // nil while it writes
}

// number codes a number that is not negative, and at most limit.
func number[N ~uint8 | ~uint16 | ~uint64 | ~int64](c *codec, n *N, limit N) {
	if c.in == nil {
		c.out = wire.AppendUint(c.out, uint64(*n))
	} else {
		*n = N(c.in.Size(int(limit)))
	}
}

// maxNumber leaves room to count on, and to add two numbers.
const maxNumber = math.MaxInt64 / 2

func (c *codec) count(n *uint64)    { number(c, n, maxNumber) }
func (c *codec) int(n *int64)       { number(c, n, maxNumber) }
func (c *codec) id(id *ID)          { number(c, id, maxNumber) }
func (c *codec) slot(s *slots.Slot) { number(c, s, slots.Count-1) }

func (c *codec) flag(b *bool) {
	if c.in == nil {
		c.out = wire.AppendBool(c.out, *b)
	} else {
		*b = c.in.Bool()
	}
}

// payload codes a string that shares the memory of the input.
func (c *codec) payload(s *string) {
	if c.in == nil {
		c.out = wire.AppendString(c.out, *s)
	} else {
		*s = c.in.Text()
	}
}

// text codes a string that may be kept.
func (c *codec) text(s *string) {
	c.payload(s)
	if c.in != nil {
		*s = strings.Clone(*s)
	}
}

func (c *codec) slots(s *slots.Set) {
	if c.in == nil {
		c.out = s.Append(c.out)
	} else {
		*s = slots.ReadSet(c.in)
	}
}

func list[S ~[]T, T any](c *codec, items *S, each func(*T, *codec)) {
	if c.in == nil {
		c.out = wire.AppendSize(c.out, len(*items))
		for i := range *items {
			each(&(*items)[i], c)
		}
		return
	}
	for n := c.in.Count(); n > 0 && c.in.Err() == nil; n-- {
		var item T
		each(&item, c)
		*items = append(*items, item)
	}
}

func optional[T any](c *codec, item **T, fields func(*T, *codec)) {
	present := *item != nil
	c.flag(&present)
	if present && c.in != nil {
		*item = new(T)
	}
	if present {
		fields(*item, c)
	}
}

func (m *Map) fields(c *codec) {
	list(c, m, func(r *Run, c *codec) {
		c.slot(&r.First)
		c.slot(&r.Last)
		c.id(&r.Owner)
		c.count(&r.Epoch)
	})
	if c.in != nil && !m.IsValid() {
		c.in.Fail(errors.New("a map does not cover the slots"))
	}
}
