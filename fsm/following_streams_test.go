package fsm_test

import (
	"strings"
	"testing"

	"github.com/tenuredb/tenure/internal/resptest"
)

func TestASourceNamesTheIDOfAnIdempotentAppend(t *testing.T) {
	f := newFollower(t)
	// The source has forgotten its first receipt by the time of the second append.
	f.source("XADD x IDMP p i 9000000000000-1 f v", "XADD x IDMP p i 9000000000000-2 f v", "XADD x IDMPAUTO p 9000000000000-3 f w")
	f.cutOver()
	for line, want := range map[string]string{
		"XADD x IDMP p i * f v":               "9000000000000-2",
		"XADD x IDMPAUTO p * f w":             "9000000000000-3",
		"XADD x IDMP p j 9000000000001-0 f v": "only with auto-generated IDs",
		"XLEN x":                              "3",
	} {
		if got := resptest.Format(f.Do(strings.Fields(line)...)); !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", line, got, want)
		}
	}
}
