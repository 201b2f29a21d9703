package clustertest

import (
	"fmt"
	"strings"
	"testing"
)

// fillQueue stores at k a stream of n entries, from 1-1, all of which are pending in the group g.
func fillQueue(s session, n int) {
	s.t.Helper()
	const key = "k"
	var commands [][]string
	claim := []string{"XCLAIM", key, "g", "c", "0"}
	for i := range n {
		id := fmt.Sprint(i+1, "-1")
		commands, claim = append(commands, []string{"XADD", key, id, "f", "v"}), append(claim, id)
	}
	s.all(append(commands, []string{"XGROUP", "CREATE", key, "g", "$"}, append(claim, "TIME", "1700000000000", "FORCE", "JUSTID"))...)
}

func TestImportTakesAStreamAsItWasWhenItBegan(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	source := openSession(t, from)
	fillQueue(source, severalPages)
	want := contents(t, from)
	stop := holdUp(t, from, "XPENDING", 1)
	run := startImport(t, stop.addr, to.Addr)
	stop.meanwhile(func() { source.lines("XADD k * f late", "XREADGROUP GROUP g c STREAMS k >") })
	run.expect(0, "1 copied")
	expectContents(t, to.Addr, want)
}

func TestImportFollowsAStreamThatChangesUnderIt(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	source := openSession(t, from)
	for _, c := range []struct {
		before string // the command, and
		use    int    // the use of it, before which the stream changes
		change string
		says   string
	}{
		{"XINFO", 1, "DEL k", "1 expired or deleted"},
		{"XINFO", 2, "SET k v", "1 copied"},
		{"XINFO", 4, "XGROUP DESTROY k g", "1 copied"},
		{"XPENDING", 1, "XGROUP DESTROY k g", "1 copied"},
		{"XPENDING", 1, "XACK k g 1-1 2-1 3-1", "1 copied"},
		{"XRANGE", 1, "XTRIM k MAXLEN 1", "1 copied"},
		{"XRANGE", 1, "DEL k", "1 expired or deleted"},
	} {
		t.Log(c)
		to.Expect("FLUSHALL", "OK")
		source.lines("FLUSHALL")
		fillQueue(source, 3)
		stop := holdUp(t, from, c.before, c.use)
		run := startImport(t, stop.addr, to.Addr)
		stop.meanwhile(func() { source.lines(c.change) })
		run.expect(0, c.says)
		expectContents(t, to.Addr, contents(t, from))
	}
}

func TestImportCutsAStreamToTheTargetsLimitsAndNamesWhatIsOver(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t, "--max-args=100")
	source := openSession(t, from)
	fillQueue(source, 50)
	want := contents(t, from)
	source.all(numbered("XADD wide 1-1", 50, "f%d", "%d"))

	// The commands for a group fail without the staging key, which must only start the copy over.
	stop := holdUp(t, to.Addr, "XCLAIM", 20)
	run := startImport(t, from, stop.addr)
	stop.meanwhile(func() { to.Expect("FLUSHALL", "OK") })
	run.expect(1, "1 copied", `key "wide": writing it takes`)
	expectContents(t, to.Addr, want)
}

func TestImportCopiesNackedEntriesSettingsAndIdempotentIDs(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	source := openSession(t, from)
	fillQueue(source, 4)
	source.lines("XNACK k g FAIL IDS 2 1-1 2-1", "XNACK k g FATAL IDS 1 4-1", "XDEL k 2-1",
		"XCFGSET k IDMP-DURATION 7000 IDMP-MAXSIZE 5", "XADD plain 1 f v")
	messages := [][]string{strings.Fields("XADD k IDMP p m * f v"), strings.Fields("XADD k IDMP p deleted * f v"), strings.Fields("XADD k IDMPAUTO q * f v")}
	ids := source.all(messages...)
	source.do("XDEL", "k", ids[1].Text)
	startImport(t, from, to.Addr).expect(0, "2 copied")
	for i, id := range openSession(t, to.Addr).all(messages...) {
		if id.Text != ids[i].Text {
			t.Errorf("a repeat of %q got %s, want %s", messages[i], id.Text, ids[i].Text)
		}
	}
	expectContents(t, to.Addr, contents(t, from))
	stream := byName(openSession(t, to.Addr).do("XINFO", "STREAM", "k", "FULL"))
	nacked := byName(stream["groups"].Items[0])["nacked-count"].Int
	if duration, size := stream["idmp-duration"].Int, stream["idmp-maxsize"].Int; duration != 7000 || size != 5 || nacked != 3 {
		t.Errorf("the copy has IDMP-DURATION %d, IDMP-MAXSIZE %d and %d nacked entries", duration, size, nacked)
	}
}

func TestImportFailsIfItLeavesOutIdempotentIDs(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	openSession(t, from).lines("XADD k IDMP p m * f v")
	garbling := relay(t, listenAnywhere(t), from, func(args []string) []string {
		if args[0] == "DUMP" {
			args[0] = "ECHO"
		}
		return args
	})
	startImport(t, garbling, to.Addr).expect(1, `left out: db 0, key "k": its idempotent IDs`, "copied 1 of the keys only in part")
	to.Expect("XLEN k", "1")
}

func TestImportOfWhatOnlyRedisHasInAStream(t *testing.T) {
	t.Parallel()
	from, to := realRedis(t), loneNode(t)
	source, long := openSession(t, from), strings.Repeat("n", 4097)
	fillQueue(source, 2)
	source.lines("XGROUP CREATE group "+long+" $ MKSTREAM",
		"XGROUP CREATE consumer g $ MKSTREAM", "XGROUP CREATECONSUMER consumer g "+long)
	startImport(t, from, to.Addr).expect(1, "1 copied",
		`key "group": the name of one of its groups or consumers has more than 4096 bytes`, `key "consumer": the name of`)
	want := contents(t, from)
	for name := range want {
		if !strings.HasPrefix(name, `db 0 "k"`) {
			delete(want, name)
		}
	}
	expectContents(t, to.Addr, want)
}
