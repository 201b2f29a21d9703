package replid

import (
	"regexp"
	"testing"
)

func TestAnIDNamesItsCluster(t *testing.T) {
	id := New("abc")
	// The prefix is that of SHA-1("abc"). Tools of other releases look for it, so it must not change.
	if !regexp.MustCompile(`^a9993e364706816a[0-9a-f]{24}$`).MatchString(id) {
		t.Errorf("the ID is %q", id)
	}
	if id == New("abc") {
		t.Errorf("%q was made twice", id)
	}
	if !IsOf(id, "abc") || IsOf(id, "abd") || IsOf("", "abc") {
		t.Errorf("%q is not told from the IDs of other clusters", id)
	}
}
