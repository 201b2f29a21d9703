package fsm_test

import (
	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/eviction"
)

var evictionTemplates = []string{
	"CONFIG SET maxmemory-policy allkeys-lfu lfu-log-factor ms", "CONFIG SET maxmemory-policy volatile-lrm",
	"CONFIG SET maxmemory 1mb", "CONFIG SET maxmemory default maxmemory-policy default", "EXPIRY POLICY SET prefix NOEVICT",
	"ONCE any 5 OBJECT IDLETIME any", "ONCE any 5 OBJECT FREQ any",
}

// addEviction gives an entry a policy, and victims that no leader need have chosen.
func (w *workload) addEviction(e *fsm.Entry) {
	e.Policy, e.Headroom = eviction.Policy(w.IntN(int(eviction.LastPolicy)+1)), w.Int64N(2)<<w.IntN(18)
	for range w.IntN(4) {
		e.Victims = append(e.Victims, fsm.Victim{DB: w.IntN(2), Key: w.expand("any")[0]})
	}
}
