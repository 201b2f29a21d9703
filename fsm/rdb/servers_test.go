package rdb_test

import (
	"bufio"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/internal/resptest"
)

var record = flag.String("record", "", "write testdata/NAME.txt from the server that TENURE_TEST_REDIS names")

// recordings returns the payloads in testdata, by "server/sample".
func recordings(tb testing.TB) map[string]string {
	tb.Helper()
	files, _ := filepath.Glob("testdata/*.txt")
	payloads := map[string]string{}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			tb.Fatal(err)
		}
		for line := range strings.Lines(string(content)) {
			name, digits, _ := strings.Cut(strings.TrimSpace(line), " ")
			payload, err := hex.DecodeString(digits)
			if err != nil {
				tb.Fatalf("%s: %v", file, err)
			}
			payloads[strings.TrimSuffix(filepath.Base(file), ".txt")+"/"+name] = string(payload)
		}
	}
	return payloads
}

// check compares a payload of the sample with what that should hold.
func (s sample) check(payload string) error {
	got, err := collect(payload)
	if s.want == nil {
		if !errors.Is(err, rdb.ErrUnsupported) || !strings.Contains(err.Error(), "type "+s.name) {
			return fmt.Errorf("the error does not name the type: %w", err)
		}
		return nil
	}
	if err != nil {
		return err
	}
	want := strings.Join(s.want(versionOf(payload)), "\n")
	pattern := strings.NewReplacer("NOW", `[123]\d{12}`, `\*`, `\S+`).Replace(regexp.QuoteMeta(want))
	if got.String() != want && (got.kind != rdb.KindStream || !regexp.MustCompile("^"+pattern+"$").MatchString(got.String())) {
		return fmt.Errorf("got\n%.2000s\nwant\n%.2000s", got, want)
	}
	return nil
}

func TestPayloadsOfRealServers(t *testing.T) {
	all, seen := samples(), map[string]bool{}
	for name, payload := range recordings(t) {
		s := all[slices.IndexFunc(all, func(s sample) bool { return s.name == filepath.Base(name) })]
		if err := s.check(payload); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		seen[fmt.Sprintf("%02d", payload[0])] = true
	}
	// No recent server writes the other types. The transcripts have Redis confirm payloads of those.
	const want = "00 02 04 05 07 11 12 13 14 15 16 17 18 19 20 21 22 24 25 26 27 28"
	if got := strings.Join(slices.Sorted(maps.Keys(seen)), " "); got != want {
		t.Errorf("the recordings have the types %s, want %s", got, want)
	}
}

// TestRecord also checks that the server restores each value as this package writes it.
func TestRecord(t *testing.T) {
	if *record == "" {
		t.Skip("needs -record")
	}
	var file strings.Builder
	for _, s := range samples() {
		t.Run(s.name, func(t *testing.T) {
			conn := startServer(t)
			payload := dumpAfter(t, conn, t.Skipf, s.commands...)
			fmt.Fprintf(&file, "%s %x\n", s.name, payload)
			if err := s.check(payload); err != nil {
				t.Fatal(err)
			}
			if s.want == nil {
				return
			}
			value, _ := collect(payload)
			ours, err := payloadFor(value.value(), versionOf(payload))
			if err != nil {
				t.Fatal(err)
			}
			again, err := collect(dumpAfter(t, conn, t.Fatalf, []string{"RESTORE", "k", "0", ours, "REPLACE"}))
			if err != nil || again.String() != value.String() {
				t.Errorf("the server restores\n%.2000s\nas\n%.2000s\n%v", value, again, err)
			}
		})
	}
	if err := os.WriteFile(filepath.Join("testdata", *record+".txt"), []byte(file.String()), 0o644); err != nil {
		t.Fatal(err)
	}
}

func dumpAfter(t *testing.T, conn *resptest.Conn, refused func(string, ...any), commands ...[]string) string {
	t.Helper()
	replies, err := conn.Pipeline(append(slices.Clip(commands), []string{"DUMP", "k"})...)
	if err != nil {
		t.Fatal(err)
	}
	for _, answer := range replies {
		if answer.IsError() {
			refused("%s", answer.Text)
		}
	}
	return replies[len(commands)].Text
}

// startServer runs a server until the test ends. It uses only the options that every release has.
func startServer(t *testing.T) *resptest.Conn {
	t.Helper()
	dir := t.TempDir()
	socket := filepath.Join(dir, "s")
	server := exec.CommandContext(t.Context(), os.Getenv("TENURE_TEST_REDIS"),
		"--port", "0", "--unixsocket", socket, "--save", "", "--dir", dir, "--sanitize-dump-payload", "yes")
	log, err := server.StdoutPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if strings.Contains(lines.Text(), "to accept connections") {
			break
		}
	}
	conn, err := net.Dial("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return resptest.NewConn(conn)
}
