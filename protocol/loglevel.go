package protocol

import (
	"errors"
	"log/slog"
	"slices"
	"strings"
)

var errLogLevel = errors.New("argument(s) must be one of the following: debug, verbose, notice, warning, nothing")

type namedLevel struct {
	name  string
	level slog.Level
}

// logLevels are Redis's, in rising order, and the level of --log-level error, which Redis lacks.
// Nothing is logged between debug and info, so verbose shows what notice does.
var logLevels = []namedLevel{
	{"debug", slog.LevelDebug},
	{"verbose", slog.LevelInfo - 1},
	{"notice", slog.LevelInfo},
	{"warning", slog.LevelWarn},
	{"error", slog.LevelError},
	{"nothing", slog.LevelError + 1},
}

// logLevelParameter returns the parameter loglevel.
func logLevelParameter(variable *slog.LevelVar) parameter {
	present := logLevels[0]
	for _, named := range logLevels {
		if named.level <= variable.Level() {
			present = named
		}
	}
	return parameter{present.name, func(arg string) (func(), error) {
		i := slices.IndexFunc(logLevels, func(named namedLevel) bool { return strings.EqualFold(named.name, arg) })
		if i < 0 {
			return nil, errLogLevel
		}
		return func() { variable.Set(logLevels[i].level) }, nil
	}}
}
