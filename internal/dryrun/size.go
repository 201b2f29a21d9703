package dryrun

// These are what maxmemory counts beyond the bytes of names and values. They are part of Tenure's format,
// so they do not change.
const (
	keyOverhead, collectionOverhead, elementOverhead = 97, 96, 48
	// memberDeadlineOverhead is for a member of a set or a sorted set that has a deadline.
	memberDeadlineOverhead = 96
)

// A Size measures some keys.
type Size struct {
	Keys int64
	// Elements are items, fields, members, and a stream's entries, groups, consumers and pending entries.
	Elements int64
	// Bytes are those of the names and the values.
	Bytes int64
	// Counted is what maxmemory counts for the keys.
	Counted int64
	// ram is Counted times the factor that the manual gives for such keys.
	ram int64
}

func (s Size) plus(other Size) Size {
	return Size{s.Keys + other.Keys, s.Elements + other.Elements, s.Bytes + other.Bytes, s.Counted + other.Counted, s.ram + other.ram}
}

// A measuredKey is what decides the size of one key.
type measuredKey struct {
	name, kind      string
	elements, bytes int64 // of its value; a string has no elements
	timedMembers    int64
	words           int64 // the fields and values in a stream's entries
}

func (k measuredKey) size() Size {
	s := Size{Keys: 1, Elements: k.elements, Bytes: int64(len(k.name)) + k.bytes}
	s.Counted = s.Bytes + keyOverhead
	if k.kind != "string" {
		s.Counted += collectionOverhead + elementOverhead*k.elements + memberDeadlineOverhead*k.timedMembers
	}
	// A field, and each word of an entry, is stored with its length.
	switch k.kind {
	case "hash":
		s.Counted += k.elements
	case "stream":
		s.Counted += elementOverhead + k.words // the header counts as an element
	}
	s.ram = s.Counted * k.ramFactor()
	return s
}

// ramFactor is the F of "Memory and disk" in docs/operations.md.
func (k measuredKey) ramFactor() int64 {
	const shortString, smallHashFields, smallHashBytes = 100, 128, 8 << 10
	switch {
	case k.kind == "string" && k.bytes <= shortString, k.kind == "hash" && k.elements <= smallHashFields && k.bytes <= smallHashBytes:
		return 2
	case k.kind == "string":
		return 3
	}
	return 4
}
