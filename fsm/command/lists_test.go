package command_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
)

func TestWhatBlockingListCommandsWaitFor(t *testing.T) {
	for line, want := range map[string]struct {
		keys []string
		ms   int64
	}{
		"BLPOP a b 0":                    {[]string{"a", "b"}, 0},
		"BRPOP a 0.0001":                 {[]string{"a"}, 1},
		"BRPOP a 0x10":                   {[]string{"a"}, 16_000},
		"BLMOVE a b LEFT RIGHT 1.5":      {[]string{"a"}, 1500},
		"BRPOPLPUSH a b 2":               {[]string{"a"}, 2000},
		"BLMPOP 0.25 2 a b LEFT COUNT 2": {[]string{"a", "b"}, 250},
		"BLMPOP 0 5 a LEFT":              {},
		"BLPOP a -1":                     {},
		"BLPOP a inf":                    {},
	} {
		call, err := command.Parse(strings.Fields(line))
		if err != nil {
			t.Fatal(err)
		}
		wait := call.Waits(3)
		places, ms := wait.Keys, wait.Timeout
		var keys []string
		for _, place := range places {
			if keys = append(keys, place.Key); place.DB != 3 || place.Type.String() != "list" {
				t.Errorf("%s waits for %+v", line, place)
			}
		}
		if !slices.Equal(keys, want.keys) || ms != want.ms {
			t.Errorf("%s waits %d ms for %q, want %d ms for %q", line, ms, keys, want.ms, want.keys)
		}
	}
}

func BenchmarkList(b *testing.B) {
	benchmarkCollection(b, "RPUSH", map[string]func(d *fsmtest.Driver, i int){
		"LINDEX":     func(d *fsmtest.Driver, i int) { d.Do("LINDEX", "k", strconv.Itoa(i)) },
		"LSET":       func(d *fsmtest.Driver, i int) { d.Do("LSET", "k", strconv.Itoa(i), "v") },
		"LPUSH+RPOP": func(d *fsmtest.Driver, _ int) { d.Do("LPUSH", "k", "v"); d.Do("RPOP", "k") },
		"RPUSH+LPOP": func(d *fsmtest.Driver, _ int) { d.Do("RPUSH", "k", "v"); d.Do("LPOP", "k") },
	})
}
