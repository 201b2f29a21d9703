package fsm_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/effects"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/internal/resptest"
)

// A recording is a machine, and the effects of its latest entry.
type recording struct {
	*fsmtest.Driver
	t       *testing.T
	streams []effects.Stream
}

func newRecording(t *testing.T, readers ...rdb.Release) *recording {
	t.Helper()
	r := &recording{Driver: fsmtest.New(start), t: t}
	r.Runner, r.Applied = plainRunner{}, func(out fsm.Outcome) { r.streams = out.Notices.Effects }
	r.Machine.RecordEffects(effects.Options{Readers: readers, MaxBytes: 1 << 20})
	return r
}

// play runs lines, which must succeed. "+5" lets 5 ms pass, and "sweep" deletes what is overdue.
func (r *recording) play(lines string) {
	r.t.Helper()
	for line := range strings.SplitSeq(lines, "; ") {
		if wait, err := time.ParseDuration(line + "ms"); err == nil {
			r.Advance(wait)
		} else if line == "sweep" {
			r.DeleteOverdue()
		} else if answer := r.Run(parse(strings.Split(line, " "))); answer.IsError() {
			r.t.Fatalf("%s: %s", line, answer.Text)
		}
	}
}

// sent writes a reader's stream in the notation of play, or gives its error.
func (r *recording) sent(reader int) string {
	if err := r.streams[reader].Err; err != nil {
		return err.Error()
	}
	var lines []string
	for _, args := range commandsIn(r.t, r.streams[reader].Bytes) {
		lines = append(lines, strings.Join(args, " "))
	}
	return strings.TrimPrefix(strings.Join(lines, "; "), "SELECT 0; ")
}

const sampleLibrary = "#!lua name=plain\nGET,a"

func TestEffectsOfCommands(t *testing.T) {
	for lines, want := range map[string]string{
		"SET k v PX 50":                           "SET k v PXAT 1050",
		"SET k 1 PX 50; INCRBYFLOAT k 0.5":        "SET k 1.5 PXAT 1050",
		"SET k v; SET k w NX":                     "",
		"SET k v PX 5; +9; APPEND k w":            "MULTI; DEL k; SET k w; EXEC",
		"SET a v PX 5; SET b v PX 6; +9; sweep":   "DEL a b",
		"SETBIT k 200000000 1; SETBIT k 81 1":     "SETRANGE k 10 @",
		"SET k v; RENAME k l":                     "RENAME k l",
		"SET k v; MOVE k 3":                       "MOVE k 3",
		"SET k v; COPY k l DB 3":                  "COPY k l DB 3",
		"SET k v; FLUSHALL":                       "FLUSHDB",
		"EXEC SET a 1 | SELECT 2 | INCR b":        "MULTI; SET a 1; SELECT 2; SET b 1; EXEC",
		"SADD s m; EVAL SPOP,s;INCR,n 0":          "MULTI; DEL s; SET n 1; EXEC",
		"RPUSH l a b a c a; LREM l -2 a":          "LREM l -2 a",
		"RPUSH l a b c; LPOP l 2":                 "LTRIM l 2 2",
		"ZADD z 0.1 a -inf b":                     "ZADD z 0.1 a -inf b",
		"HSETEX h PX 5 FIELDS 2 a 1 b 2":          "MULTI; HSET h a 1 b 2; HPEXPIREAT h 1005 FIELDS 2 a b; EXEC",
		"SADD s a b; SPEXPIRE s 5 MEMBERS 1 a":    "",
		"LEASE ACQUIRE k me 50; DEL k":            "",
		"ONCE o 50 INCR n":                        "SET n 1",
		"EXPIRY POLICY SET k DEFAULT 50; SET k v": "MULTI; SET k v; PEXPIREAT k 1050; EXEC",

		"SADD s a b; SPEXPIRE s 5 MEMBERS 1 a; +9; sweep":           "SREM s a",
		"EXPIRY POLICY SET k IDLE 5000; SET k v; +4000; GET k":      "PEXPIREAT k 10000",
		"CONFIG SET notify-keyspace-events KEA; SET k v":            "SET k v",
		"CONFIG SET notify-keyspace-events KEA; PUBLISH news hello": "PUBLISH news hello",

		"XADD x 1 f v; XADD x 2 f v; XGROUP CREATE x g 0; XREADGROUP GROUP g ada STREAMS x >": "MULTI; XGROUP CREATECONSUMER x g ada; " +
			"XCLAIM x g ada 0 1-0 2-0 TIME 1000 RETRYCOUNT 1 FORCE JUSTID; XGROUP SETID x g 2-0 ENTRIESREAD 2; EXEC",
		"EXPIRY POLICY SET k FEED f; XADD f 1 f v; SET k v; FLUSHDB": "MULTI; RENAME f tenure:parked:1000:1; MOVE tenure:parked:1000:1 1; FLUSHDB; " +
			"SELECT 1; MOVE tenure:parked:1000:1 0; SELECT 0; RENAME tenure:parked:1000:1 f; EXEC",
	} {
		r := newRecording(t, rdb.Release{})
		r.play(lines)
		expect(t, lines, r.sent(0), want)
	}
}

func TestEachCallOfAnEntryIsAGroupOfItsOwn(t *testing.T) {
	r := newRecording(t, rdb.Release{})
	r.DB = 4
	r.Write(pipeline("PUBLISH c m", "SADD s a", "SMOVE s t a", "SADD t b").Calls...)
	expect(t, "effects", r.sent(0), "PUBLISH c m; SELECT 4; SADD s a; MULTI; SREM s a; SADD t a; EXEC; SADD t b")
}

func TestLongRunsAreSplitWithinATransaction(t *testing.T) {
	r := newRecording(t, rdb.Release{})
	r.Do(resptest.Numbered([]string{"SADD", "s"}, 0, 1030, "%d")...)
	var lengths []int
	for _, args := range commandsIn(t, r.streams[0].Bytes) {
		lengths = append(lengths, len(args))
	}
	expect(t, "lengths of the commands", fmt.Sprint(lengths), "[2 1 1026 8 1]")
}

func TestParkedFeedTakesNoKeysName(t *testing.T) {
	r := newRecording(t, rdb.Release{})
	r.play("EXPIRY POLICY SET k FEED f; XADD f 1 f v; SET tenure:parked:1000:1 v; MOVE tenure:parked:1000:1 1; SWAPDB 0 1")
	expect(t, "effects", r.sent(0), "MULTI; RENAME f tenure:parked:1000:2; MOVE tenure:parked:1000:2 1; SWAPDB 0 1; RENAME tenure:parked:1000:2 f; EXEC")
}

// PFCOUNT on a Redis replica stores its result in the header, so each change must bring the header again.
func TestSketchSendsItsHeaderAndItsChangedRegisters(t *testing.T) {
	r := newRecording(t, rdb.Release{})
	r.play("PFADD p a; PFDEBUG TODENSE p; PFADD p b")
	sent := commandsIn(t, r.streams[0].Bytes)
	expect(t, "the first patch", strings.Join(sent[2], " "), "SETRANGE p 0 "+r.Do("GETRANGE", "p", "0", "15").Text)
	expect(t, "short", len(r.streams[0].Bytes) < 200, true)
}

func TestWriteThatAReaderCannotTakeNamesTheCause(t *testing.T) {
	const group = "XADD x 1 f v; XGROUP CREATE x g 0; "
	for _, c := range []struct{ reader, lines, want string }{
		{"redis-7.2", "HSETEX h PX 5 FIELDS 1 f v", `Redis 7.2 cannot take deadlines on fields: key "h" of database 0`},
		{"valkey-8.1", "HSET h f v; HPEXPIRE h 5 FIELDS 1 f", `Valkey 8.1 cannot take deadlines on fields: key "h" of database 0`},
		{"redis-8.4", "XADD x IDMP p m * f v", `Redis 8.4 cannot take idempotent producers: key "x" of database 0`},
		{"valkey-9.0", group + "XCFGSET x IDMP-MAXSIZE 5", `Valkey 9.0 cannot take idempotent producers: key "x" of database 0`},
		{"redis-8.6", group + "XNACK x g FAIL IDS 1 1 FORCE", `Redis 8.6 cannot take pending entries without a consumer: key "x" of database 0`},
	} {
		reader, err := rdb.ParseRelease(c.reader)
		expect(t, c.reader, err, nil)
		r := newRecording(t, reader, rdb.Release{})
		r.play(c.lines)
		expect(t, c.lines, r.sent(0), c.want)
		expect(t, "bytes beside the error", len(r.streams[0].Bytes), 0)
		expect(t, "the error of the newest reader", r.streams[1].Err, nil)
		if strings.HasPrefix(c.lines, "X") && !strings.Contains(c.lines, "XCFGSET") {
			r.Do("RESTORE", "x", "0", r.Do("DUMP", "x").Text, "REPLACE")
			expect(t, "restoring that", r.sent(0), c.want)
		}
	}
}

func TestOldReaderIsSentNoFunctionsAndNoShardMessages(t *testing.T) {
	r := newRecording(t, rdb.Redis.Release(6, 2), rdb.Redis.Release(7, 0))
	r.Do("FUNCTION", "LOAD", sampleLibrary)
	expect(t, "Redis 6.2", r.sent(0), `Redis 6.2 cannot take functions: library "plain"`)
	expect(t, "Redis 7.0", r.sent(1), "FUNCTION LOAD "+sampleLibrary)
	r.play("SPUBLISH c m")
	expect(t, "both", r.sent(0)+"|"+r.sent(1), "|SPUBLISH c m")
}

func TestRestoredBackupEndsTheEffects(t *testing.T) {
	r := newRecording(t, rdb.Release{})
	r.Do("BACKUP", "LOAD", "id", "0", smallBackup())
	r.play("BACKUP COMMIT id FORCE")
	expect(t, "the error", r.streams[0].Err, effects.ErrRestored)
}

func TestEffectsOfAnEntryAreBounded(t *testing.T) {
	const set = "*2\r\n$6\r\nSELECT\r\n$1\r\n0\r\n*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$1\r\nv\r\n"
	r := newRecording(t)
	r.Machine.RecordEffects(effects.Options{Readers: []rdb.Release{{}}, MaxBytes: len(set)})
	for _, line := range []string{"SET k vv", "RPUSH l a b c d e f g h i j k l", "XADD x 1 f v"} {
		r.play(line)
		expect(t, line, errors.Is(r.streams[0].Err, effects.ErrTooLarge) && r.streams[0].Bytes == nil, true)
	}
	r.play("SET k v")
	expect(t, "the next entry", string(r.streams[0].Bytes), set)
}

func TestRecordEffectsForksAndSwitches(t *testing.T) {
	r := newRecording(t)
	r.play("SET a 1")
	expect(t, "streams while off", len(r.streams), 0)
	fork, before := r.Machine.RecordEffects(effects.Options{Readers: []rdb.Release{{}}, MaxBytes: 100}), r.Machine.Digest()
	r.play("INCR a")
	expect(t, "effects", r.sent(0), "SET a 2")
	expect(t, "the fork", fork.Digest(), before)
	r.Machine.RecordEffects(effects.Options{})
	r.play("INCR a")
	expect(t, "streams when off again", len(r.streams), 0)
}

func TestAFollowingClusterServesOnlyAWholeCopyAndNotToItsSource(t *testing.T) {
	d := fsmtest.New(start)
	for _, step := range []struct {
		line                      string
		servesSource, servesOther bool
	}{
		{"SET k v", true, true},
		{"IMPORT BEGIN run old:6379 FORCE", false, false},
		{"EXEC IMPORT APPLY run 1 SOURCES 1 main | SET k v", false, false},
		{"EXEC IMPORT APPLY run 2 AT main id 20 0 | SET k v", false, true},
		{"EXEC IMPORT APPLY run 3 AT main id 30 0 | LPUSH k v", false, false},
		{"IMPORT ABORT", true, true},
	} {
		do(d, step.line)
		expect(t, "the source, after "+step.line, d.Machine.CheckReplica("id") == nil, step.servesSource)
		expect(t, "another, after "+step.line, d.Machine.CheckReplica("other") == nil, step.servesOther)
	}
}
