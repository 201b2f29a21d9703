package promises

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

const (
	stale    reply.Code = "STALE"
	noScript reply.Code = "NOSCRIPT"

	// never is the upper bound of a cluster time that has none. A duration can be added to it.
	never int64 = math.MaxInt64 / 2
)

// words makes a command of the printed values, split at spaces.
func words(values ...any) []string { return strings.Fields(fmt.Sprintln(values...)) }

func transaction(commands ...[]string) [][]string {
	return slices.Concat([][]string{{"MULTI"}}, commands, [][]string{{"EXEC"}})
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// inDoubt reports whether a write may or may not have been applied.
func inDoubt(o history.Outcome) bool { return o == history.Uncertain || o == history.Lost }

func isNull(v reply.Value) bool { return v.Kind == reply.KindNull || v.Kind == reply.KindNullArray }

func hasError(v reply.Value) bool { return v.IsError() || slices.ContainsFunc(v.Items, hasError) }

// leadingNumber reads a number, or the time in the ID of a stream's entry.
func leadingNumber(text string) int64 {
	digits, _, _ := strings.Cut(text, "-")
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}

func unexpected(sent any, got reply.Value) error {
	return fmt.Errorf("%q got %s", sent, resptest.Format(got))
}
