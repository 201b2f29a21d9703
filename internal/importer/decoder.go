package importer

import "slices"

// A decoder takes apart a RESP2 reply. If a part has an unexpected type, the decoder returns a zero
// value and sets failed, so that the caller needs to check only once.
//
// go-redis's own types for streams are not used. They lose the order of an entry's fields, and any
// repeated field, and they report an unknown entries-read as 0.
type decoder struct{ failed bool }

func decode[T string | int64 | []any](d *decoder, reply any) T {
	value, ok := reply.(T)
	d.failed = d.failed || !ok
	return value
}

func (d *decoder) text(reply any) string  { return decode[string](d, reply) }
func (d *decoder) number(reply any) int64 { return decode[int64](d, reply) }
func (d *decoder) list(reply any) []any   { return decode[[]any](d, reply) }

func (d *decoder) id(reply any) streamID {
	id, ok := parseStreamID(d.text(reply))
	d.failed = d.failed || !ok
	return id
}

// row reads a list that must have at least n items. Even if it fails, the result has that many.
func (d *decoder) row(reply any, n int) []any {
	if items := d.list(reply); len(items) >= n {
		return items
	}
	d.failed = true
	return make([]any, n)
}

// record reads a list in which names and values alternate.
func (d *decoder) record(reply any) map[string]any {
	values := map[string]any{}
	for pair := range slices.Chunk(d.list(reply), 2) {
		values[d.text(pair[0])] = d.row(pair, 2)[1]
	}
	return values
}
