package command

import (
	"iter"
	"slices"
	"strings"
	"testing"
)

func TestBatchesAreFewAndBeginSmall(t *testing.T) {
	elements := make([]int, 1000)
	for i := range elements {
		elements[i] = i
	}
	var got, lengths []int
	filterInBatches(slices.Values(elements), func(batch []int) []int {
		lengths = append(lengths, len(batch))
		return batch
	}, func(element int) bool {
		got = append(got, element)
		return true
	})
	if want := []int{1, 2, 4, 8, 16, 32, 64, 128, 256, 489}; !slices.Equal(got, elements) || !slices.Equal(lengths, want) {
		t.Errorf("got batches of %v, want %v with every element in order", lengths, want)
	}
}

// A meteredSource adds up the bytes of the members that pass in or out.
type meteredSource struct {
	members []string
	bytes   *int
}

func (s meteredSource) Len() int { return len(s.members) }

func (s meteredSource) Has(member string) bool {
	*s.bytes += len(member)
	return slices.Contains(s.members, member)
}

func (s meteredSource) All() iter.Seq[string] {
	*s.bytes += len(strings.Join(s.members, ""))
	return slices.Values(s.members)
}

func TestSubtractTakesTheCheaperWay(t *testing.T) {
	long, many := strings.Repeat("m", 1<<20), slices.Repeat([]string{"x"}, 1000)
	for name, c := range map[string]struct{ left, other, want []string }{
		"a long member": {[]string{long, "a"}, []string{"a", "b"}, []string{long}},
		"many members":  {append([]string{"a"}, many...), []string{"x"}, []string{"a"}},
		"large others":  {[]string{"a", "x", "b"}, many, []string{"a", "b"}},
	} {
		const others = 100
		bytes := 0
		got := subtract(newTx(1), c.left, func(m string) string { return m }, slices.Repeat([]meteredSource{{c.other, &bytes}}, others))
		if !slices.Equal(got, c.want) || bytes > 3*others {
			t.Errorf("%s: %d members are left, after looking at %d bytes", name, len(got), bytes)
		}
	}
}
