package command

import "testing"

func TestSetParsesWithoutAllocating(t *testing.T) {
	tx := newTx(1000)
	for _, options := range []Args{{"EX", "60"}, {"ex", "60", "nx"}} {
		allocations := testing.AllocsPerRun(100, func() {
			o, err := parseSetOptions(options, true)
			if deadline, _ := o.lifetime.deadline(tx); err != nil || deadline != 61_000 {
				t.Fatalf("%q gives deadline %d and error %v", options, deadline, err)
			}
		})
		if allocations != 0 {
			t.Errorf("%q allocates %v times", options, allocations)
		}
	}
}
