package fsm_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/versions"
)

// firstToken is that of the first lease at start.
const firstToken = start * 1024

func token(offset int) string { return strconv.Itoa(firstToken + offset) }

func restoreBackup(t *testing.T, d *fsmtest.Driver, data string) {
	t.Helper()
	stage(d, data, len(data), func() {})
	expect(t, "the restore", do(d, "BACKUP COMMIT id FORCE"), "OK")
}

func TestTokensRiseThroughARewindAndARestart(t *testing.T) {
	d := fsmtest.New(start)
	expect(t, "before", do(d, "LEASE ACQUIRE l a 10", "DEL l"), token(0)+" 1")
	d.Now = 5
	d.Commit(fsm.Entry{Rewind: true})
	d.Machine = restore(t, fsm.New(), snapshot(d.Machine))
	expect(t, "state time", d.Machine.Progress().Time, 5)
	expect(t, "after", do(d, "LEASE ACQUIRE l a 10"), token(1))
}

func TestARestoreDropsLeasesAndKeepsTheHigherCounter(t *testing.T) {
	d := fsmtest.New(start)
	expect(t, "before the backup", do(d, "LEASE ACQUIRE l a 9000", "ONCE r 9000 INCR n"), token(0)+" 1")
	older := backupOf(d.Machine)
	expect(t, "after it", do(d, "DEL l", "LEASE ACQUIRE l b 9000"), "1 "+token(1))
	restoreBackup(t, d, older)
	expect(t, "the leases", do(d, "LEASE GET l", "FENCED l "+token(0)+" INCR n"), "nil STALE nobody holds the lease")
	expect(t, "the record, and the next token", do(d, "ONCE r 9000 INCR n", "LEASE ACQUIRE l c 10"), "1 "+token(2))

	behind := fsmtest.New(5)
	restoreBackup(t, behind, older)
	expect(t, "on a new cluster whose clock is behind", do(behind, "LEASE ACQUIRE l c 10"), token(1))
}

func TestAClockFarAheadDoesNotUseUpTheTokens(t *testing.T) {
	d := fsmtest.New(1 << 43)
	refused := do(d, "LEASE ACQUIRE l a 10")
	expect(t, refused, strings.Contains(refused, "too far ahead"), true)
	expect(t, "a rate limit", do(d, "CL.THROTTLE k 1 1 1"), "ERR cluster time is too far ahead for CL.THROTTLE")
	expect(t, "the counter", do(d, "LEASE RAISE 0"), "0")
}

func TestAWaitLeavesNothingBehind(t *testing.T) {
	d := fsmtest.New(start)
	do(d, "LEASE ACQUIRE l a 100", "EXEC LEASE ACQUIRE l b 100 BLOCK 0")
	expect(t, "lists after a try within a transaction", d.Machine.WaitingLists(), 0)
	do(d, "LEASE ACQUIRE l b 100 BLOCK 0")
	expect(t, "lists after a restart", restore(t, fsm.New(), snapshot(d.Machine)).WaitingLists(), 1)
	d.Advance(time.Minute)
	d.DeleteOverdue()
	expect(t, "lists later", d.Machine.WaitingLists(), 0)
	expect(t, "bytes later", d.Machine.Progress().Bytes, 0)
}

func TestPastMaxMemoryAResendStillGetsItsAnswer(t *testing.T) {
	d := fsmtest.New(start)
	d.Runner, d.MaxMemory = plainRunner{}, 2000
	do(d, "LEASE ACQUIRE l a 100", "ONCE r 100 INCR n", "EXEC ONCE t 100 | INCR n", "SETRANGE big 2000 x")
	fenced := "FENCED l " + token(0)
	for _, line := range []string{"LEASE ACQUIRE m a 100", "ONCE new 100 DEL n", "EXEC ONCE new 100 | DEL n", fenced + " INCR n", "CL.THROTTLE k 1 1 1"} {
		expect(t, line, do(d, line), oom)
	}
	expect(t, "resends", do(d, "LEASE ACQUIRE l a 100", "ONCE r 100 INCR n", "EXEC ONCE t 100 | INCR n"), token(0)+" 1 [OK 2]")
	expect(t, "the rest", do(d, "LEASE RENEW l a 100", fenced+" DEL big", "ONCE new 100 DEL n"), token(0)+" 1 1")
}

func TestGuardsCheckTheRightsToAllThatTheyWrap(t *testing.T) {
	d := fsmtest.New(start)
	d.Runner = plainRunner{}
	do(d, "SET secret v", "LEASE ACQUIRE seen a 100", "LEASE ACQUIRE hidden a 100", "ONCE own:read 100 GET secret", "EXEC ONCE own:exec 100 | GET secret",
		"ACL SETUSER ada on ~own:* %R~seen +@all -del -eval")
	d.User = d.Machine.Users().Named("ada").ID
	noCommand := func(name string) string {
		return fmt.Sprintf("NOPERM User ada has no permissions to run the '%s' command", name)
	}
	for line, want := range map[string]string{
		"ONCE own:r 100 GET secret":                  noKey,
		"ONCE own:read 100 GET secret":               noKey,
		"EXEC ONCE own:exec 100 | GET secret":        noKey,
		"ONCE other 100 GET own:k":                   noKey,
		"ONCE own:r 100 DEL own:k":                   noCommand("del"),
		"ONCE own:r 100 EVAL GET,own:k 0":            noCommand("eval"),
		"ONCE own:r 100 FENCED hidden 1 GET own:k":   noKey,
		"FENCED seen " + token(0) + " SET secret v":  noKey,
		"FENCED seen " + token(0) + " SET own:k v":   "OK",
		"EXEC FENCED hidden " + token(1) + " | TIME": noKey,
		"LEASE RELEASE seen a":                       noKey,
		"LEASE RAISE 5":                              noKey,
	} {
		expect(t, line, do(d, line), want)
	}
	d.User = acl.Default
	do(d, "ACL SETUSER writer on ~* +@read +@write")
	d.User = d.Machine.Users().Named("writer").ID
	expect(t, "who may write anything", do(d, "LEASE RAISE 5"), "NOPERM User writer has no permissions to run the 'lease|raise' command")
	expect(t, "records of the refusals", do(d, "EXISTS own:r"), "0")
}

func TestAStoppedScriptLeavesNoRecord(t *testing.T) {
	d := fsmtest.New(start)
	d.Runner = plainRunner{}
	expect(t, "the script", do(d, "ONCE r 100 EVAL INCR,n;STOP 0", "EXISTS r n"), "STOPPED 0")
}

func TestOnceStoresAReadOnNodesThatSkipReads(t *testing.T) {
	d := fsmtest.New(start)
	do(d, "SET k v", "ONCE r 100 GET k", "EXEC ONCE t 100 | GET k", "DEL k")
	silent := fsm.New()
	silent.SetMembers(1, []string{fsmtest.Node})
	for _, entry := range d.Log {
		record{entry: entry}.apply(silent, nobody)
	}
	d.Machine = silent
	expect(t, "the repeats", do(d, "ONCE r 100 GET k", "EXEC ONCE t 100 | GET k"), "v [OK v]")
}

func TestAnOlderClusterRefusesTimersAndGuards(t *testing.T) {
	d := fsmtest.NewAt(start, versions.Leases-1)
	for _, line := range []string{"EXPIRY POLICY SET s: IDLE 5", "EXPIRY POLICY SET s: LIFETIME 5", "ONCE r 5 INCR n", "LEASE ACQUIRE l a 5"} {
		got := do(d, line)
		expect(t, line+": "+got, strings.HasSuffix(got, "cluster version 6: upgrade every node first"), true)
	}
	for _, line := range []string{"ONCE r 5 INCR n", "EXEC FENCED l 1 | INCR n", "EXEC FENCED l 1 INCR n"} {
		expect(t, line+" may be logged", parse(strings.Fields(line)).CheckVersion(d.Version) == nil, false)
	}
}
