package fsm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

// withLibraries returns a cluster that has a library for plainRunner under each name, all with one script.
func withLibraries(t *testing.T, script string, names ...string) *fsmtest.Driver {
	t.Helper()
	d := fsmtest.New(start)
	d.Runner = plainRunner{}
	for _, name := range names {
		expect(t, "FUNCTION LOAD", d.Do("FUNCTION", "LOAD", "#!lua name="+name+"\n"+script).Text, name)
	}
	return d
}

func libraryNames(d *fsmtest.Driver) string {
	var names []reply.Value
	for _, library := range d.Do("FUNCTION", "LIST").Items {
		names = append(names, library.Items[1])
	}
	return text(names)
}

func TestOnlyFunctionsThatSaySoRunPastMaxMemory(t *testing.T) {
	d := withLibraries(t, "GET,n;INCR,n", "plain", "reader", "urgent")
	do(d, "SET n 1")
	d.MaxMemory = 1
	expect(t, "without flags", d.Do("FCALL", "plain", "0").Code(), "OOM")
	expect(t, "with no-writes", d.Do("FCALL", "reader", "0").Items[0].Text, "1")
	expect(t, "with allow-oom", do(d, "FCALL urgent 0", "GET n"), "[1 2] 2")
	transaction := d.Run(parse(strings.Fields("EXEC FCALL urgent 0 | EVAL GET,n 0")))
	expect(t, "in a transaction", text(transaction.Items), "[2 3] [3]")
	expect(t, "a plain write", d.Do("INCR", "n").Code(), "OOM")
	expect(t, "FUNCTION LOAD", d.Do("FUNCTION", "LOAD", "#!lua name=more\nGET,n").Code(), "OOM")
	expect(t, "FUNCTION DELETE", do(d, "FUNCTION DELETE plain"), "OK")
}

func TestLibrariesPastALimitAreRefusedAndDropNone(t *testing.T) {
	d := withLibraries(t, "GET,n", "first")
	sources := make([]string, 999)
	for i := range sources {
		sources[i] = fmt.Sprintf("#!lua name=l%d\nGET,n", i)
	}
	expect(t, "up to the limit", d.Do("FUNCTION", "RESTORE", rdb.EncodeFunctions(sources)).Text, "OK")
	expect(t, "one more", d.Do("FUNCTION", "LOAD", "#!lua name=last\nGET,n").Text, "ERR the cluster may hold at most 1000 libraries")
	large := "#!lua name=first\n" + strings.Repeat("x", 8<<20)
	expect(t, "a large one", d.Do("FUNCTION", "LOAD", "REPLACE", large).Text, "ERR the cluster may hold at most 8388608 bytes of libraries")
	expect(t, "what is left", do(d, "FUNCTION STATS", "FCALL first 0"), "[running_script nil engines [LUA [libraries_count 1000 functions_count 1000]]] [nil]")
}

func TestLibrariesAreInSnapshotsAndNeedNoLuaToReplay(t *testing.T) {
	d := withLibraries(t, "INCR,n", "plain", "reader", "urgent")
	do(d, "FCALL plain 0", "FUNCTION DELETE plain")
	want := do(d, "FUNCTION LIST WITHCODE", "GET n")

	replayed := fsm.New()
	replayed.SetMembers(1, []string{fsmtest.Node})
	for i := range d.Log {
		fsmtest.Replay(replayed, d.Log, i)
	}
	d.Machine = restore(t, fsm.New(), snapshot(replayed))
	expect(t, "the names", libraryNames(d), "reader urgent")
	expect(t, "the libraries and the data", do(d, "FUNCTION LIST WITHCODE", "GET n"), want)
}

func TestARestoreLosesNoLibraryUnlessForced(t *testing.T) {
	current := backupOf(withLibraries(t, "GET,n", "a", "b").Machine)
	older := backupOf(fsmtest.NewAt(start, versions.Functions.Since()-1).Machine)
	for _, tc := range []struct {
		name, backup, script, library, commit string
		refused                               bool
		left                                  string
	}{
		{"the backup has the library", current, "GET,n", "a", "BACKUP COMMIT id", false, "a b"},
		{"it has other code", current, "GET,m", "a", "BACKUP COMMIT id", true, "a"},
		{"it lacks the library", current, "GET,n", "c", "BACKUP COMMIT id", true, "c"},
		{"by force", current, "GET,n", "c", "BACKUP COMMIT id FORCE", false, "a b"},
		{"it is from before functions", older, "GET,n", "c", "BACKUP COMMIT id FORCE", false, "c"},
	} {
		d := withLibraries(t, tc.script, tc.library)
		stage(d, tc.backup, 40, func() { d.Machine = restore(t, fsm.New(), snapshot(d.Machine)) })
		expect(t, tc.name+": refused", strings.HasPrefix(do(d, tc.commit), "HASLIBRARY"), tc.refused)
		expect(t, tc.name+": the libraries", libraryNames(d), tc.left)
	}
}
