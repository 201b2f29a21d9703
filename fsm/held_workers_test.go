package fsm_test

import (
	"strings"
	"testing"
)

func TestWorkersMakeRoomInAFullFeedWithXACKDEL(t *testing.T) {
	d := withHeld(t, "")
	do(d, "XGROUP CREATE out mailers 0", "XGROUP CREATE out auditors 0")
	d.MaxMemory = 1
	var keys []string
	for range 4 {
		entry := fed(d)[0]
		keys = append(keys, entry["key"])
		id := d.Do("XRANGE", "out", "-", "+").Items[0].Items[0].Text
		do(d, "XREADGROUP GROUP mailers m STREAMS out >", "XREADGROUP GROUP auditors a STREAMS out >")

		do(d, "XACKDEL out mailers ACKED IDS 1 "+id)
		expect(t, "room while a group needs the entry", d.Machine.CanRelease(d.MaxMemory), false)
		do(d, "XACKDEL out auditors ACKED IDS 1 "+id)
		expect(t, "room once none does", d.Machine.CanRelease(d.MaxMemory), len(keys) < 4)
		d.DeleteOverdue()
	}
	expect(t, "the expiries", strings.Join(keys, " "), "k1 k2 k3 k4")
	expect(t, "entries that are left", do(d, "XLEN out"), "0")
}
