package main

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/tenuredb/tenure/internal/lua"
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

func TestDefaultLimitsFitTheClientMemory(t *testing.T) {
	for flags, want := range map[string]struct {
		stringMiB, commandMiB int
		refusal               string
	}{
		"":                           {stringMiB: 32, commandMiB: 64},
		"--max-client-memory=128MiB": {stringMiB: 32, commandMiB: 64},
		"--max-client-memory=64MiB":  {stringMiB: 16, commandMiB: 32},
		"--max-client-memory=32MiB":  {stringMiB: 8, commandMiB: 16},
		"--max-client-memory=2MiB --max-command-size=1MiB":   {stringMiB: 8, commandMiB: 1},
		"--max-string-size=100MiB --max-command-size=200MiB": {stringMiB: 100, commandMiB: 200},
		"--max-client-memory=64MiB --max-command-size=64MiB": {refusal: "--max-client-memory must be from 128 MiB"},
		"--max-client-memory=1MiB":                           {refusal: "--max-client-memory must be from 32 MiB"},
		"--max-string-size=0":                                {refusal: "--max-string-size must be from 16 B"},
		"--client-timeout=1500ms":                            {refusal: "--client-timeout must be whole seconds"},
		"--hold-version=99":                                  {refusal: "--hold-version must be from 0 to"},
	} {
		var f nodeFlags
		if _, err := kong.Must(&f).Parse(strings.Fields(flags)); err != nil {
			t.Fatal(err)
		}
		switch limits, err := f.limits(), f.check(); {
		case want.refusal != "":
			if err == nil || !strings.Contains(err.Error(), want.refusal) {
				t.Errorf("%q: got %v, want %s", flags, err, want.refusal)
			}
		case err != nil || limits.String != want.stringMiB<<20 || limits.Command != want.commandMiB<<20:
			t.Errorf("%q: got %+v, %v; want %+v", flags, limits, err, want)
		}
	}
}

// Other packages' tests run scripts under lua.DefaultLimits, in the belief that a node does.
func TestTheScriptFlagsDefaultToTheEnginesLimits(t *testing.T) {
	var f nodeFlags
	if _, err := kong.Must(&f).Parse(nil); err != nil {
		t.Fatal(err)
	}
	got := lua.Limits{Time: f.MaxScriptTime, Memory: int64(f.MaxScriptMemory)}
	if want := lua.DefaultLimits(); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
