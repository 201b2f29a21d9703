package command

import (
	"strings"
	"testing"
)

func TestDestinationsAreAmongTheKeys(t *testing.T) {
	for line, want := range map[string]string{
		"sort k":                      "k",
		"sort k STORE":                "k",
		"sort store ALPHA store d":    "store d",
		"sort k STORE a STORE b":      "k b",
		"sort k GET store BY store":   "k",
		"sort k STORE get STORE d":    "k d",
		"sort k STORE store ALPHA":    "k store",
		"sort k LIMIT 0 1 STORE d":    "k d",
		"sort_ro k LIMIT 0 1 STORE d": "k",

		"georadius k 0 0 1 km STOREDIST a STORE b STORE c": "k c a",
		"georadius k 0 0 1 km STORE storedist ASC":         "k storedist",
		"georadiusbymember k store 1 km STORE d":           "k d",
	} {
		args := strings.Fields(line)
		keys, ok := Lookup(args[0]).Keys.In(args)
		if got := strings.Join(keys, " "); !ok || got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
