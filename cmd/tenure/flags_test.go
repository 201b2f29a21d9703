package main

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func TestASizeThatLacksItsUnitIsWarnedOf(t *testing.T) {
	for flags, want := range map[string]string{
		"":                                   "",
		"--maxmemory=1MiB --min-free-disk=0": "",
		"--maxmemory=2":                      "--maxmemory is only 2 bytes",
		"--maxmemory=4096":                   "--maxmemory is only 4096 bytes",
		"--min-free-disk=64":                 "--min-free-disk is only 64 bytes",
		"--max-string-size=32":               "--max-string-size is only 32 bytes",
		"--max-command-size=64":              "--max-command-size is only 64 bytes",
		"--max-inline-size=64":               "--max-inline-size is only 64 bytes",
	} {
		var f nodeFlags
		if _, err := kong.Must(&f).Parse(strings.Fields(flags)); err != nil {
			t.Fatal(err)
		}
		var log strings.Builder
		f.warn(slog.New(slog.NewTextHandler(&log, nil)))
		if got := log.String(); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%q: got %q, want %q", flags, got, want)
		}
	}
}
