package main

import (
	"errors"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func TestARefusedCommandLineShowsNoPassword(t *testing.T) {
	for line, want := range map[string]string{
		"import redis://:hunter@old:6379":          "unexpected argument redis://***@old:6379. Give the source by --from",
		"compare --recheck 1s ada:hunter@old:6379": "unexpected argument ***@old:6379. Give the source by --from",
		"import --follow dump.rdb":                 "unexpected argument dump.rdb. Give the source by --from",
		"import --from old:6379 new:6379":          "unexpected argument new:6379",
		"import --quickly":                         "unknown flag --quickly",
		"status rediss://ada:a@hunter@new:6379":    "unexpected argument rediss://***@new:6379",
	} {
		args := strings.Fields(line)
		_, refusal := newParser(new(cli)).Parse(args)
		err := explainUsage(refusal, args)
		var coder kong.ExitCoder
		if !errors.As(err, &coder) || coder.ExitCode() != 80 || err.Error() != want {
			t.Errorf("%s: got %v, want %s, and the exit status 80", line, err, want)
		}
	}
}
