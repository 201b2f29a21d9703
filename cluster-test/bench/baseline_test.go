package bench

import (
	"flag"
	"path/filepath"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

var baselineFlag = flag.String("baseline", "", "a git revision, or the absolute path of an executable, to compare Tenure's rates with")

// baselineSubject returns the build that -baseline names, or nil without that flag.
func baselineSubject(b *testing.B) *subject {
	b.Helper()
	binary := *baselineFlag
	if binary == "" {
		return nil
	}
	if !filepath.IsAbs(binary) {
		binary = harness.BinaryAt(b, *baselineFlag)
	}
	start := func(b *testing.B) deployment {
		b.Helper()
		return startCluster(b, harness.Options{Binary: binary})
	}
	return &subject{baselineSystem, start}
}
