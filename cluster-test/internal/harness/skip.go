package harness

import (
	"os"
	"testing"
)

// CanInject takes the error of setting up a fault, such as [Node.MountDisk], and reports whether
// this machine allows the fault. If TENURE_TEST_STRICT is set, as in CI, an error fails the test.
func CanInject(tb testing.TB, err error) bool {
	tb.Helper()
	if err == nil {
		return true
	}
	if os.Getenv("TENURE_TEST_STRICT") != "" {
		tb.Fatal(err)
	}
	tb.Logf("this machine does not allow a fault: %v", err)
	return false
}

// SkipUnlessInjectable skips the test if [CanInject] reports false.
func SkipUnlessInjectable(tb testing.TB, err error) {
	tb.Helper()
	if !CanInject(tb, err) {
		tb.SkipNow()
	}
}
