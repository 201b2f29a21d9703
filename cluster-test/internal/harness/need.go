package harness

import (
	"os"
	"testing"
)

// Allowed reports whether the machine has what a step needs, by that step's error. In CI it must.
func Allowed(tb testing.TB, err error) bool {
	tb.Helper()
	if err != nil && os.Getenv("TENURE_TEST_STRICT") != "" {
		tb.Fatal(err)
	} else if err != nil {
		tb.Logf("this machine does not allow a fault: %v", err)
	}
	return err == nil
}

// Need skips the test unless the step is [Allowed].
func Need(tb testing.TB, err error) {
	tb.Helper()
	if !Allowed(tb, err) {
		tb.SkipNow()
	}
}
