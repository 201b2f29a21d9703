package inspect

import (
	"iter"

	"github.com/tenuredb/tenure/fsm/number"
)

// A value is a RESP3 reply, or a part of one, as go-redis decodes it. Each method returns zero for a
// value of another type, such as nil.
type value struct{ decoded any }

func (v value) isNil() bool { return v.decoded == nil }

func (v value) text() string {
	s, _ := v.decoded.(string)
	return s
}

func (v value) integer() int64 {
	n, _ := v.decoded.(int64)
	return n
}

// deadline is 0 for the negative numbers that stand for none.
func (v value) deadline() int64 { return max(v.integer(), 0) }

func (v value) score() string {
	f, _ := v.decoded.(float64)
	return number.FormatDouble(f)
}

func (v value) items() (items []value) {
	list, _ := v.decoded.([]any)
	for _, item := range list {
		items = append(items, value{item})
	}
	return items
}

func (v value) item(i int) value {
	list, _ := v.decoded.([]any)
	if i >= len(list) {
		return value{}
	}
	return value{list[i]}
}

func (v value) field(name string) value {
	fields, _ := v.decoded.(map[any]any)
	return value{fields[name]}
}

// fields yields a map's names and values, in no order.
func (v value) fields() iter.Seq2[value, value] {
	return func(yield func(value, value) bool) {
		fields, _ := v.decoded.(map[any]any)
		for name, content := range fields {
			if !yield(value{name}, value{content}) {
				return
			}
		}
	}
}
