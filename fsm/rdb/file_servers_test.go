package rdb_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/fsm/reply"
)

var recordFile = flag.String("record-file", "", "write testdata/NAME.rdb from the server that TENURE_TEST_REDIS names")

const sampleLibrary = "#!lua name=sample\nredis.register_function('one', function() return 1 end)"

// TestRecordFile has a server save each sample that it takes under the sample's name, a library, and two keys with deadlines in db 3.
func TestRecordFile(t *testing.T) {
	if *recordFile == "" {
		t.Skip("needs -record-file")
	}
	conn := startServer(t)
	run := func(commands ...[]string) (last reply.Value, ok bool) {
		replies, err := conn.Pipeline(commands...)
		if err != nil {
			t.Fatal(err)
		}
		return replies[len(replies)-1], !slices.ContainsFunc(replies, reply.Value.IsError)
	}
	setting := func(name string) string {
		pair, _ := run([]string{"CONFIG", "GET", name})
		return pair.Items[1].Text
	}
	for _, s := range samples() {
		after := script("DEL k")
		for _, c := range s.commands {
			if c[0] == "CONFIG" {
				after = append(after, []string{"CONFIG", "SET", c[2], setting(c[2])})
			}
		}
		if _, ok := run(s.commands...); ok {
			run([]string{"RENAME", "k", s.name})
		}
		run(after...)
	}
	run([]string{"FUNCTION", "LOAD", sampleLibrary})
	// The policy makes the server save each key's frequency.
	if _, ok := run(script("SELECT 3; SET timed v; PEXPIREAT timed 4102444800001; SADD 77 m; PEXPIREAT 77 4102444800002;" +
		"CONFIG SET maxmemory-policy allkeys-lfu; SAVE")...); !ok {
		t.Fatal("the server did not save")
	}
	content, err := os.ReadFile(filepath.Join(setting("dir"), "dump.rdb"))
	if err == nil {
		err = os.WriteFile(filepath.Join("testdata", *recordFile+".rdb"), content, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// recordedFiles returns the files in testdata, by server.
func recordedFiles(tb testing.TB) map[string]string {
	tb.Helper()
	names, _ := filepath.Glob("testdata/*.rdb")
	files := map[string]string{}
	for _, name := range names {
		content, err := os.ReadFile(name)
		if err != nil {
			tb.Fatal(err)
		}
		files[strings.TrimSuffix(filepath.Base(name), ".rdb")] = string(content)
	}
	return files
}

func TestFilesOfRealServers(t *testing.T) {
	all, files := samples(), recordedFiles(t)
	for server, want := range map[string]struct {
		version rdb.Version
		samples int
	}{
		"redis-6.2": {rdb.Redis50, 22}, "redis-7.0": {rdb.Redis70, 22}, "redis-7.2": {rdb.Redis72, 22}, "redis-7.4": {rdb.Redis74, 24},
		"redis-8.6": {rdb.Redis86, 26}, "redis-8.8": {rdb.Redis88, 28}, "valkey-9.1": {rdb.Valkey90, 24},
	} {
		f, found := rdb.OpenFile(strings.NewReader(files[server]), roomy), 0
		for r, ok := f.Next(); ok; r, ok = f.Next() {
			if r.Kind != rdb.KeyRecord || r.DB != 0 {
				continue
			}
			found++
			payload, _ := f.ValueAndPayload(new(collector), 1<<20)
			if err := all[slices.IndexFunc(all, func(s sample) bool { return s.name == r.Name })].check(payload); err != nil {
				t.Errorf("%s: %s: %v", server, r.Name, err)
			}
		}
		if f.CheckNothingFollows() != nil || f.Version() != want.version || found != want.samples {
			t.Errorf("%s: version %d, %d samples, %v; want %v", server, f.Version(), found, f.Err(), want)
		}
		lines, _ := describeFile(files[server], roomy)
		expected := []string{`db 3 "timed" until 4102444800001: "v"`, `db 3 "77" until 4102444800002: "m" "" 0 0`, `aux redis-bits 64`}
		if want.version >= rdb.Redis70 {
			expected = append(expected, "library "+sampleLibrary)
		}
		for _, line := range expected {
			if !slices.Contains(lines, line) {
				t.Errorf("%s lacks %s", server, line)
			}
		}
	}
}
