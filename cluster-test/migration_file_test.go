package clustertest

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/rdb"
)

// A savedKey is a key of a file that a test makes.
type savedKey struct {
	name     string
	value    rdb.Value
	db       uint64
	deadline int64
}

func savedString(text string) rdb.Value {
	return rdb.String{Len: len(text), Chunks: func(yield func(string) bool) { yield(text) }}
}

// savedElements returns a collection whose elements are numbered, and take over 100 bytes each.
func savedElements(kind rdb.Kind, count int, deadline int64) rdb.Value {
	return rdb.Collection{Kind: kind, FirstDeadline: deadline, Elements: rdb.Items[rdb.Element]{Len: count, All: func(yield func(rdb.Element) bool) {
		for i := range count {
			if !yield(rdb.Element{Name: fmt.Sprintf("%0100d", i), Deadline: deadline}) {
				return
			}
		}
	}}}
}

// stagedElements is how many of those take several transactions.
const stagedElements = 25_000

func saveKeys(t *testing.T, keys ...savedKey) (path string) {
	t.Helper()
	var file bytes.Buffer
	e := rdb.NewEncoder(&file, rdb.Redis74)
	e.Raw("REDIS0012")
	for _, k := range keys {
		layout, err := rdb.TypeFor(k.value, rdb.Redis74)
		if err != nil {
			t.Fatal(err)
		}
		e.Raw("\xfe")
		e.Length(k.db)
		if k.deadline != 0 {
			e.Raw("\xfc")
			e.Millis(k.deadline)
		}
		e.Byte(layout.Code())
		e.Text(k.name)
		e.Value(layout, k.value)
	}
	e.Raw("\xff")
	if err := e.Finish(); err != nil {
		t.Fatal(err)
	}
	return saveBytes(t, file.Bytes())
}

func saveBytes(t *testing.T, content []byte) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "dump.rdb")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// importInput runs an import of standard input, which is a pipe unless input is a file.
func importInput(t *testing.T, input io.Reader, to string) toolRun {
	t.Helper()
	cmd := tenure(t, "import", "--from", "-", "--addr", to)
	cmd.Stdin = input
	output, _ := cmd.CombinedOutput() // the outcome is in cmd.ProcessState
	return toolRun{t: t, wait: func() (int, string) { return cmd.ProcessState.ExitCode(), string(output) }}
}

func TestMigrationFromAFileThatRedisPipes(t *testing.T) {
	t.Parallel()
	from, to := realRedis(t, "--repl-diskless-sync-delay", "0"), loneNode(t)
	fillWithEveryType(t, from)
	to.Expect("SET large:set old EX 1000", "OK")
	to.Expect("HSETEX hash:lasting EX 1000 FIELDS 2 a old stray old", "1")
	file, err := exec.CommandContext(t.Context(), harness.RedisTool(t, "redis-cli"), "-u", "redis://"+from, "--rdb", "-").Output()
	if err != nil {
		t.Fatal(err)
	}
	importInput(t, bytes.NewReader(file), to.Addr).expect(0, "246 copied, 0 expired, 0 not copied")
	expectContents(t, to.Addr, contents(t, from))
}

func TestMigrationFromAFileNamesWhatItCannotCopy(t *testing.T) {
	t.Parallel()
	to := loneNode(t)
	path, err := filepath.Abs("../fsm/rdb/testdata/redis-8.8.rdb")
	if err != nil {
		t.Fatal(err)
	}
	openSession(t, to.Addr).lines("SET array kept", "SET other kept", "SET list old EX 1000", "LEASE ACQUIRE set-16 owner 1000000",
		"LEASE ACQUIRE string owner 1000000", "EXPIRY POLICY SET fed: FEED stream")
	startImport(t, path, to.Addr).expect(1, "libraries of functions: 1 copied", "25 copied, 0 expired, 5 not copied", "could not copy 5 of the keys",
		`not copied: db 0, key "array": the type array is not supported`, `key "vectorset": the module type vectorset is not supported`,
		`key "set-16": the target has a lease`, `key "string": the target has a lease`, `key "stream": the target has an expiry feed`)
	for line, want := range map[string]string{"MGET array other": "[kept kept]", "LLEN list": "29", "TTL list": "-1", "FCALL one 0": "1"} {
		to.Expect(line, want)
	}

	small := loneNode(t, "--max-string-size=1000", "--max-command-size=1500", "--max-args=100")
	small.Expect("SET over kept", "OK")
	small.Expect("SET past kept", "OK")
	later := time.Now().Add(time.Hour).UnixMilli()
	file, err := os.Open(saveKeys(t,
		savedKey{name: "over", value: savedString(strings.Repeat("x", 1001))}, savedKey{name: "fits", value: savedString(strings.Repeat("x", 1000))},
		savedKey{name: "past", value: savedString("v"), deadline: 1}, savedKey{name: "far", value: savedString("v"), db: 16},
		savedKey{name: "hash", value: savedElements(rdb.KindHash, 60, later), deadline: later + 1}))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	importInput(t, file, small.Addr).expect(1, "2 copied, 1 expired, 2 not copied",
		`key "over": a string of 1001 bytes is over the limit of 1000`, `db 16, key "far": Tenure has only databases 0 to 15`)
	for line, want := range map[string]string{
		"MGET over past": "[kept kept]", "DBSIZE": "4", "HLEN hash": "60", "PEXPIRETIME hash": strconv.FormatInt(later+1, 10),
	} {
		small.Expect(line, want)
	}
}

func TestMigrationFromABadFileWritesNothing(t *testing.T) {
	t.Parallel()
	to := loneNode(t)
	path := saveKeys(t, savedKey{name: "first", value: savedString("v")}, savedKey{name: "k", value: savedElements(rdb.KindList, stagedElements, 0)})
	sound, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	end := len(sound)
	for content, says := range map[string]string{
		string(sound[:end-20]):                                 fmt.Sprintf("the file is cut short: unexpected EOF, at byte %d", end-20),
		strings.Replace(string(sound), "first", "thirs", 1):    fmt.Sprintf("it does not match its checksum, at byte %d", end-8),
		string(sound) + "*2\r\n$6\r\nSELECT\r\n$1\r\n0\r\n":    "an AOF with an RDB preamble",
		"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\x0b\x72\x75": "not an RDB file: it is compressed with gzip",
		"": "it is empty",
	} {
		startImport(t, saveBytes(t, []byte(content)), to.Addr).expect(1, "nothing was changed", "dump.rdb: ", says)
		importInput(t, strings.NewReader(content), to.Addr).expect(1, "nothing was changed: standard input: ", says)
	}
	startImport(t, "dunp.rdb", to.Addr).expect(1, "dunp.rdb: no such file")
	startImport(t, t.TempDir(), to.Addr).expect(1, "is a directory")
	startImport(t, path, to.Addr, "--prune").expect(1, "run FLUSHALL")
	startImport(t, path, to.Addr, "--follow").expect(1, "--follow needs a running server")
	to.Expect("EXPIRY POLICY SET tenure MAX 1000", "OK")
	startImport(t, path, to.Addr).expect(1, "nothing was changed", "EXPIRY POLICY SET tenure-import:")
	to.Expect("DBSIZE", "0")
}

func TestMigrationFromAFileLeavesNoKeyHalfCopied(t *testing.T) {
	t.Parallel()
	to, path := loneNode(t), saveKeys(t, savedKey{name: "k", value: savedElements(rdb.KindList, stagedElements, 0)})
	to.Expect("SET k old", "OK")
	expectUntouched := func() {
		t.Helper()
		to.Expect("KEYS *", "[k]")
		to.Expect("GET k", "old")
	}
	stop := holdUp(t, to.Addr, "EXISTS", 2)
	run := startImport(t, path, stop.addr)
	stop.await() // for good, or the held write would bring its temporary key back
	run.signal(syscall.SIGINT)
	run.expect(1, "interrupted", "no key is half copied")
	expectUntouched()

	stop = holdUp(t, to.Addr, "EXISTS", 2)
	run = startImport(t, path, stop.addr)
	stop.meanwhile(func() { to.Expect("DEL "+to.Do("KEYS tenure-import:*").Items[0].Text, "1") })
	run.expect(1, `key "k": its temporary key was deleted`)
	expectUntouched()

	t.Log("the first fields of a hash expire while it is built")
	later, expire := time.Now().Add(time.Hour).UnixMilli(), true
	hasty := relay(t, listenAnywhere(t), to.Addr, func(args []string) []string {
		if args[0] == "HSETEX" && expire {
			args[3] = "1"
		}
		expire = expire && args[0] != "EXPIRE"
		return args
	})
	startImport(t, saveKeys(t, savedKey{name: "k", value: savedElements(rdb.KindHash, stagedElements, later)}), hasty).expect(0, "1 copied")
	if fields := to.Int("HLEN k"); fields == 0 || fields >= stagedElements {
		t.Errorf("the hash has %d fields, want those after the first page", fields)
	}
}

func TestMigrationFromAFileOutlivesTheLeader(t *testing.T) {
	c := start(t, quickErrors)
	keys := []savedKey{{name: "k", value: savedElements(rdb.KindList, stagedElements, 0)}}
	for i := range 3000 {
		keys = append(keys, savedKey{name: strconv.Itoa(i), value: savedString("v")})
	}
	leader, to := c.Leader(), c.Followers()[0]
	stop := holdUp(t, to.Addr, "EXISTS", 2)
	run := startImport(t, saveKeys(t, keys...), stop.addr)
	stop.meanwhile(leader.Kill)
	run.expect(0, "3001 copied")
	to.Expect("LLEN k", strconv.Itoa(stagedElements))
	to.Expect("DBSIZE", "3001")
}
