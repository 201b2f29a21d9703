package slots

import "testing"

// The numbers are Redis's replies to CLUSTER KEYSLOT.
func TestKeysHaveTheSlotsThatRedisGivesThem(t *testing.T) {
	for key, want := range map[string]Slot{
		"": 0, "a": 15495, "123456789": 12739, "user:{42}:name": 8000, "{42}": 8000, "{}42": 6515, "{{42}}": 14265, "x{42": 12303, "{a}{b}": 15495, "}{a}": 15495, "é": 10180,
	} {
		if got := Of(key); got != want {
			t.Errorf("%q is in slot %d, want %d", key, got, want)
		}
	}
}

func TestSetsAreReadAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"7": "7", "0-16383": "0-16383", " 200, 0 - 99 ,100": "0-100,200", "5-9,7-12": "5-12",
		"": "", "16384": "", "9-5": "", "1,": "", "-3": "", "1-2-3": "", "all": "", "1 2": "",
	} {
		set, err := Parse(text)
		if set.String() != want || (err != nil) != (want == "") {
			t.Errorf("Parse(%q) = %q, %v; want %q", text, set, err, want)
		}
		var decoded Set
		if err := decoded.UnmarshalBinary(set.Append(nil)); err != nil || decoded != set {
			t.Errorf("%q is decoded as %q, %v", set, decoded, err)
		}
	}
}

func TestTheAlgebraOfSets(t *testing.T) {
	a, b := SetOf(Range{0, 100}), SetOf(Range{64, 200}, Range{Count - 1, Count - 1})
	for want, got := range map[string]Set{"0-200,16383": a.Union(b), "64-100": a.Intersection(b), "0-63": a.Without(b)} {
		if got.String() != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if b.Len() != 138 || All().Len() != Count || !a.Without(All()).IsEmpty() {
		t.Errorf("the sizes are %d and %d", b.Len(), All().Len())
	}
}
