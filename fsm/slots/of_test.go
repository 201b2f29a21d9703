package slots_test

import (
	"testing"

	"github.com/tenuredb/tenure/fsm/slots"
)

func TestKeysHaveTheSlotsThatRedisGivesThem(t *testing.T) {
	for key, want := range map[string]slots.Slot{"123456789": 12739, "": 0, "a": 15495, "x{a}{b}": 15495, "{}{a}": 13650, "{a": 10276, "{{a}}": 10276} {
		if got := slots.Of(key); got != want {
			t.Errorf("%q is in slot %d, want %d", key, got, want)
		}
	}
}
