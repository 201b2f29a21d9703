package psync

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
)

func TestRelativeTTLsBecomeTheMastersDeadlines(t *testing.T) {
	// It is 1,000 s by the master's clock. A key with a PTTL got its TTL of 100 s a minute ago.
	rewritten := [][2]string{
		{"SET old v PX 100000", "SET old v PXAT 1040000"},
		{"SET old v NX ex 100", "SET old v NX PXAT 1040000"},
		{"SETEX old 100 v", "SET old v PXAT 1040000"},
		{"PSETEX old 100000 v", "SET old v PXAT 1040000"},
		{"GETEX old EX 100", "GETEX old PXAT 1040000"},
		{"EXPIRE old 100", "PEXPIREAT old 1040000"},
		{"RESTORE old 100000 payload REPLACE", "RESTORE old 1040000 payload REPLACE ABSTTL"},
		{"PEXPIRE old 5000", "PEXPIREAT old 1005000"}, // the key has a later command's deadline
		{"PEXPIRE gone 100000", "PEXPIREAT gone 1100000"},
		{"PEXPIRE denied 100000", "PEXPIREAT denied 1100000"},
		{"EXPIRE reused 100", "PEXPIREAT reused 1100000"},
		{"RENAME reused other", "RENAME reused other"},
	}
	var sent, want []string
	for _, pair := range rewritten {
		sent, want = append(sent, pair[0]), append(want, pair[1])
	}
	stream := frames("MULTI") + frames(sent...) + frames("EXEC")
	info := fmt.Sprintf("# Replication\r\nmaster_repl_offset:%d\r\n", len(stream))
	master := startMaster(t, map[string]string{
		"PSYNC": "+CONTINUE\r\n" + stream,
		"TIME":  frames("1000 0"),
		"INFO":  fmt.Sprintf("$%d\r\n%s\r\n", len(info), info),
		"PTTL":  ":40000\r\n", "PTTL gone": ":-2\r\n", "PTTL denied": "-NOPERM no\r\n",
	})
	units, err := master.dial(t, Position{ID: firstID, DB: 5}).Next()
	if err != nil || show(units) != "5: "+strings.Join(want, "; ") {
		t.Fatalf("got %v and\n%s", err, show(units))
	}
	if size := command.Args(strings.Fields(strings.Join(want, " "))).Size(); units[0].Bytes != size {
		t.Errorf("the unit claims %d bytes, and has %d", units[0].Bytes, size)
	}
	master.await("SELECT 5")
}

func TestWithoutTheMastersTimeARelativeTTLIsAnError(t *testing.T) {
	master := startMaster(t, map[string]string{"PSYNC": "+CONTINUE\r\n" + frames("EXPIRE k 5"), "TIME": "-NOPERM no time\r\n", "INFO": "$0\r\n\r\n"})
	_, err := master.dial(t, Position{ID: firstID}).Next()
	expectError(t, err, "to make its TTLs absolute: NOPERM")
}

func TestReadingsBoundADeadline(t *testing.T) {
	var clock masterClock
	for _, r := range []reading{{1000, 10, 1001}, {3000, 30, 3001}, {1900, 10, 1901}, {2000, 20, 2001}, {2500, 20, 2501}} {
		clock.add(r)
	}
	ttl := relativeTTL{millis: 500, offset: 15} // so it ran between 1900 and 2001
	for present, want := range map[int64]int64{2450: 2450, 2400: 2400, 2399: 2501, 9000: 2501, 0: 2501} {
		if got := clock.deadline(ttl, present); got != want {
			t.Errorf("with a key that has the deadline %d, got %d, want %d", present, got, want)
		}
	}
	for i := range int64(3 * maxReadings) {
		clock.add(reading{4000 + i, 100 + i, 4000 + i})
	}
	last := relativeTTL{offset: 99 + 3*maxReadings}
	if got := clock.deadline(last, 0); len(clock.readings) > maxReadings || got != 3999+3*maxReadings || clock.deadline(ttl, 0) < 2501 {
		t.Errorf("%d readings are kept, and the last is at %d", len(clock.readings), got)
	}
}
