package rdb_test

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/rdb"
)

// describeFile reads a file that is all of its input, and gives a line for each record.
func describeFile(file string, limits rdb.Limits) (lines []string, _ error) {
	f := rdb.OpenFile(strings.NewReader(file), limits)
	for r, ok := f.Next(); ok; r, ok = f.Next() {
		line := [...]string{rdb.AuxRecord: "aux", rdb.LibraryRecord: "library", rdb.ModuleRecord: "module", rdb.SlotImportRecord: "slots"}[r.Kind]
		line = strings.Join(slices.DeleteFunc([]string{line, r.Name, r.Text}, func(s string) bool { return s == "" }), " ")
		if r.Kind == rdb.KeyRecord {
			line = fmt.Sprintf("db %d %q", r.DB, r.Name)
			if r.Deadline != 0 {
				line += fmt.Sprint(" until ", r.Deadline)
			}
			if r.HasMetadata {
				line += " with metadata"
			}
			value := &collector{kind: r.Type.Kind()}
			r.Declined = f.Value(value)
			if r.Declined == nil {
				line += ": " + strings.Join(value.lines, ", ")
			}
		}
		if r.Declined != nil {
			line += " skipped: " + r.Declined.Error()
		}
		lines = append(lines, line)
	}
	return lines, f.CheckNothingFollows()
}

// summedFile adds the end and the checksum.
func summedFile(body string) string {
	file := []byte(body + "\xff")
	return string(binary.LittleEndian.AppendUint64(file, rdb.UpdateChecksum(0, file)))
}

// short gives strings of under 64 bytes their lengths.
func short(texts ...string) (encoded string) {
	for _, text := range texts {
		encoded += string([]byte{byte(len(text))}) + text
	}
	return encoded
}

const (
	// ziplistOfTwo has "a" and the number 7.
	ziplistOfTwo = "\x10\x10\x00\x00\x00\x0d\x00\x00\x00\x02\x00" + "\x00\x01a" + "\x03\xf8" + "\xff"
	// moduleID is that of the type "ReJSON-RL", and moduleData has each kind of part.
	moduleID   = "\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03"
	moduleData = "\x01\x05" + "\x02\x40\xff" + "\x03ffff" + "\x04dddddddd" + "\x05\x02\xff\xff" + "\x05\xc0\x07" + "\x00"
)

// handMadeFiles have what the servers at hand do not write, and the lines of describeFile.
var handMadeFiles = []struct{ name, file, want string }{
	{"Redis 2.4, without a checksum", "REDIS0002\xfe\x00\x09" + short("h", "\x01\x01f\x01\x02vxx\xff") + "\xff", `db 0 "h": "f" "v" 0 0`},
	{
		"Redis 2.6", summedFile("REDIS0006\xfe\x01" + "\xfd\x00\x5e\xd0\x72\x00" + short("s", "v") + "\x09" + short("zipmap", "\x01\x01f\x01\x00v\xff") +
			"\x0a" + short("l") + ziplistOfTwo + "\x0c" + short("z") + ziplistOfTwo + "\x0d" + short("h") + ziplistOfTwo + "\xfe\x40\x64" +
			"\xfc\x00\x00\x00\x00\x00\x00\x00\x00\x03" + short("scores") + "\x03" + short("a", "1.5", "b") + "\xfe" + short("c") + "\xff" +
			"\x01\xc1\x39\x30\x02" + short("x", "y") + "\x02" + short("emptied") + "\x00"),
		`db 1 "s" until 1926258176000: "v"; db 1 "zipmap": "f" "v" 0 0; db 1 "l": "a" "" 0 0, "7" "" 0 0; db 1 "z": "a" "" 7 0; db 1 "h": "a" "7" 0 0;` +
			`db 100 "scores" until 1: "a" "" 1.5 0, "b" "" +Inf 0, "c" "" -Inf 0; db 100 "12345": "x" "" 0 0, "y" "" 0 0; db 100 "emptied": `,
	},
	{
		"Redis 3.2", summedFile("REDIS0007\xfa" + short("redis-ver", "3.2.0") + "\xfa" + short("ctime") + "\xc2\x01\x00\x00\x01\xfe\x00\xfb\x01\x00" +
			"\x0e" + short("l") + "\x02" + ziplistOfTwo + ziplistOfTwo),
		`aux redis-ver 3.2.0; aux ctime 16777217; db 0 "l": "a" "" 0 0, "7" "" 0 0, "a" "" 0 0, "7" "" 0 0`,
	},
	{
		"Redis 4, with rdbchecksum off", "REDIS0008\xfe\x00\x05" + short("z") + "\x01" + short("a") + "\x00\x00\x00\x00\x00\x00\xf8\x3f" +
			"\x07" + short("json") + moduleID + moduleData + "\xfa" + short("lua") + "\x44\x01" + strings.Repeat("-", 1025) + "\xff\x00\x00\x00\x00\x00\x00\x00\x00",
		`db 0 "z": "a" "" 1.5 0; db 0 "json" skipped: the module type ReJSON-RL is not supported;` +
			`aux lua skipped: a string of 1025 bytes is over the limit of 1024`,
	},
	{
		"a release candidate of Redis 7", summedFile("REDIS0010\xf6" + short("old", "LUA") + "\x01" + short("about", "code") + "\xf7" + moduleID + "\x02\x02" + moduleData),
		"library old skipped: Pre-GA function format not supported; module ReJSON-RL",
	},
	{
		"a stream whose last ID was set too low", summedFile("REDIS0010\x13" + short("s") + "\x00\x00" + "\x01\x00\x00\x00\x05\x00\x01" + "\x00"),
		`db 0 "s" skipped: a stream has had entries after its last ID, 1-0`,
	},
	{
		"a node of a Redis Cluster", summedFile("REDIS0013\xfe\x00\xf4\x7f\xff\x02\x01\xfc\x07\x00\x00\x00\x00\x00\x00\x00\xf8\x41\x00" +
			"\xf3\x02abcd" + moduleData + "efgh\x00" + "\x00" + short("k", "v") + "\xf9\xff\x00" + short("next", "w")),
		`db 0 "k" until 7 with metadata: "v"; db 0 "next": "w"`,
	},
	{
		"arrays, as Redis 8.8 dumped them", summedFile("REDIS0014\x1c" + short("a") + "\x04\x00" + "\x00\x03\x05hello" + "\x01\x01\x01\x00\x00\x00\x00\x00\x00\x00" +
			"\x02\x02\x00\x00\x00\x00\x00\x00\x0c@" + "C\xe8\x00\x1aa much longer string value" + "\x1c" + short("b") + "\x01\x01\x00\x00\x03\x01x"),
		`db 0 "a" skipped: the type array is not supported; db 0 "b" skipped: the type array is not supported`,
	},
	{
		"Valkey 9, importing slots", summedFile("VALKEY080\xf3" + short("job") + "\x02\x00\x05\x07\x7f\xff" +
			"\x16" + short("late") + "\x02" + short("f", "v") + "\x00\x00\x00\x00\x00\x00\x00\x01" + short("g", "v") + "\xff\xff\xff\xff\xff\xff\xff\xff"),
		`slots; db 0 "late" skipped: the deadline of "f" is out of range`,
	},
}

func TestHandMadeFiles(t *testing.T) {
	for _, c := range handMadeFiles {
		lines, err := describeFile(c.file, roomy)
		if got := strings.Join(lines, ";"); err != nil || got != strings.ReplaceAll(c.want, "; ", ";") {
			t.Errorf("%s: got\n%s\nwant\n%s\n%v", c.name, got, c.want, err)
		}
	}
}

func TestAFileIsReadToItsEndAndNoFurther(t *testing.T) {
	const stream = "*1\r\n$4\r\nPING\r\n"
	files := recordedFiles(t)
	for _, c := range handMadeFiles {
		files[c.name] = c.file
	}
	for name, file := range files {
		in := bufio.NewReader(strings.NewReader(file + stream))
		f := rdb.OpenFile(in, roomy)
		for ok := true; ok; {
			_, ok = f.Next() // which skips each value
		}
		if rest, _ := io.ReadAll(in); f.Err() != nil || string(rest) != stream || f.Offset() != int64(len(file)) {
			t.Errorf("%s: stopped at %d of %d, before %.20q: %v", name, f.Offset(), len(file), rest, f.Err())
		}
	}
}

// Whatever the limits, each key is either read as without them, or skipped.
func TestWhatIsOverALimitIsSkipped(t *testing.T) {
	for server, file := range recordedFiles(t) {
		want, _ := describeFile(file, roomy)
		for _, limits := range []rdb.Limits{{String: 1, Block: 1 << 20, Width: 1000}, {String: 24, Block: 1 << 20, Width: 2}, {String: 24, Block: 40, Width: 1000}} {
			got, err := describeFile(file, limits)
			if err != nil || len(got) != len(want) || slices.Equal(got, want) {
				t.Fatalf("%s, %v: %d records of %d: %v", server, limits, len(got), len(want), err)
			}
			for i, line := range got {
				if line != want[i] && !strings.Contains(line, "over the limit") {
					t.Errorf("%s, %v: got %.200s, want %.200s", server, limits, line, want[i])
				}
			}
		}
	}
}

func TestForeignFilesAreRefused(t *testing.T) {
	sound, mark := summedFile("REDIS0009"), strings.Repeat("0f", 20)
	for file, want := range map[string]string{
		"":                              "not an RDB file: it is empty, at byte 0",
		"\x1f\x8b\x08\x00":              "gzip",
		"PK\x03\x04\x14\x00":            "zip archive",
		"TENUREBK\x01":                  "tenure restore",
		"*2\r\n$6\r\nSELECT\r\n":        "AOF",
		"file appendonly.aof.1":         "manifest",
		"\xff\xfeR\x00E\x00D\x00":       "UTF-16",
		"<!DOCTYPE html>":               `it is text that begins with "<!DOCTYPE", at byte 0`,
		"\x00\x00\x00":                  `it begins with "\x00\x00\x00"`,
		"REDIS_URL=redis://":            `its version is "_URL", at byte 5`,
		"VALKEY011":                     `its version is "011", at byte 6`,
		summedFile("REDIS0015"):         "RDB version 15 is not supported: the newest known are 14 (Redis 8.8) and 81 (Valkey 9), at byte 5",
		summedFile("VALKEY082"):         "RDB version 82 is not supported",
		"REDIS0009\x08":                 "the type 8 of RDB version 9 is not supported, at byte 9",
		"REDIS0008\x06\x01k" + moduleID: "cannot be skipped",
		sound + "*2\r\n":                "an AOF with an RDB preamble. Load it into Redis, and run SAVE, at byte 18",
		sound + sound:                   "more follows the end of the data, at byte 18",
		sound + mark + "\n":             "more follows",
		sound + mark:                    "<nil>",
	} {
		if _, err := describeFile(file, roomy); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", file, err, want)
		}
	}
}

// smallSample returns a file with the keys of a real one that take under 150 bytes.
func smallSample(file string) string {
	f := rdb.OpenFile(strings.NewReader(file), roomy)
	sample := file[:f.Offset()]
	for start := f.Offset(); ; start = f.Offset() {
		r, ok := f.Next()
		if !ok {
			return summedFile(sample)
		}
		if r.Kind == rdb.KeyRecord {
			_ = f.Value(new(collector)) // a value that is declined is read too
		}
		if f.Offset()-start < 150 {
			sample += file[start:f.Offset()]
		}
	}
}

func TestEveryCutAndEveryChangedByteIsRefused(t *testing.T) {
	for _, file := range []string{smallSample(recordedFiles(t)["redis-8.8"]), handMadeFiles[1].file, handMadeFiles[6].file} {
		if lines, err := describeFile(file, roomy); err != nil || len(lines) < 2 {
			t.Fatalf("the sample has %d records: %v", len(lines), err)
		}
		for i := range len(file) {
			_, err := describeFile(file[:i], roomy)
			if at, ok := errors.AsType[*rdb.Error](err); !ok || at.Offset != int64(i) || i > 0 && !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("cut at %d: %v", i, err)
			}
			_, err = describeFile(file[:i]+string([]byte{file[i] ^ 1<<(i%8)})+file[i+1:], roomy)
			if at, ok := errors.AsType[*rdb.Error](err); !ok || at.Offset > int64(len(file)) {
				t.Errorf("changed at %d: %v", i, err)
			}
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, c := range handMadeFiles {
		f.Add(c.file)
	}
	for _, file := range recordedFiles(f) {
		f.Add(smallSample(file))
	}
	f.Fuzz(func(t *testing.T, file string) {
		_, err := describeFile(file, rdb.Limits{String: 32, Block: 200, Width: 8})
		if at, ok := errors.AsType[*rdb.Error](err); err != nil && (!ok || at.Offset > int64(len(file))) {
			t.Errorf("the error lacks an offset within the file: %v", err)
		}
	})
}
