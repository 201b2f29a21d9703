package main

import (
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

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
