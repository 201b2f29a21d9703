package fsm_test

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/fsm/rdb"
)

var dumpTemplates = []string{
	"RESTORE any ms payload REPLACE", "RESTORE any 0 payload", "RESTORE stream unixms payload REPLACE ABSTTL FREQ 5", "DUMP any", "DUMP stream",
}

var dumpWords = vocabulary{"payload": func(w *workload) []string { return []string{w.payload()} }}

func payloadOf(v rdb.Value) string {
	var payload strings.Builder
	if err := rdb.WritePayload(&payload, v, rdb.Redis88); err != nil {
		panic(err)
	}
	return payload.String()
}

func itemsOf[T any](all ...T) rdb.Items[T] {
	return rdb.Items[T]{Len: len(all), All: slices.Values(all)}
}

// payload returns a value of any type. Some of a hash's fields are overdue, or nearly so.
func (w *workload) payload() string {
	c := rdb.Collection{Kind: rdb.Kind(1 + w.IntN(int(rdb.KindStream)))}
	switch c.Kind {
	case rdb.KindString:
		return payloadOf(rdb.String{Len: 1, Chunks: slices.Values([]string{"7"})})
	case rdb.KindStream:
		id := rdb.ID{Ms: 1, Seq: 1}
		consumer := rdb.StreamConsumer{Consumer: rdb.Consumer{Name: "ada", Seen: w.now, Active: w.now}, Owned: itemsOf(id)}
		return payloadOf(rdb.Stream{
			Header:  rdb.StreamHeader{Length: 1, FirstID: id, LastID: id, Added: 1},
			Entries: slices.Values([]rdb.Entry{{ID: id, Fields: []string{"f", "v"}}}),
			Groups: itemsOf(rdb.StreamGroup{
				Group:   rdb.Group{Name: "g", Delivered: id, Read: 1},
				Pending: itemsOf(rdb.Pending{ID: id, DeliveredAt: w.now, Deliveries: 1}), Consumers: itemsOf(consumer),
			}),
		})
	case rdb.KindHash:
		c.FirstDeadline = w.now - 2
	default:
	}
	var elements []rdb.Element
	for i, name := range w.elements(false) {
		e := rdb.Element{Name: name, Value: strconv.Itoa(i), Score: float64(i % 3)}
		if c.Kind == rdb.KindHash && !w.oneIn(3) {
			e.Deadline = c.FirstDeadline + w.Int64N(12)
		}
		elements = append(elements, e)
	}
	c.Elements = itemsOf(elements...)
	return payloadOf(c)
}
