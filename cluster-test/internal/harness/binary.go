package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

const mainPackage = "github.com/tenuredb/tenure/cmd/tenure"

// buildOnce is set by Main: all the tests of a package share one executable.
var buildOnce func() (string, error)

// Main runs a package's tests, then removes the executable that they used.
// Every package that uses the harness calls it from TestMain.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "tenure-binary-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	buildOnce = sync.OnceValues(func() (string, error) { return build(dir) })
	m.Run()
}

// Binary returns the path of the tenure executable, which it builds at first use.
func Binary(tb testing.TB) string {
	tb.Helper()
	if buildOnce == nil {
		tb.Fatal("this package's TestMain must call harness.Main")
	}
	path, err := buildOnce()
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

// Race reports whether the tests, and so the nodes, run under the race detector.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func build(dir string) (string, error) {
	path := filepath.Join(dir, "tenure")
	// Linking is quicker without a debugger's tables, which stack traces do not need.
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", fmt.Sprint("-race=", Race()), "-o", path, mainPackage)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building tenure: %w\n%s", err, out)
	}
	return path, dependOnSources()
}

// dependOnSources opens the server's source directories. The go command reuses a test's
// result until something that the test imported or opened changes, and would otherwise
// report a cached pass for a server that has been edited since.
func dependOnSources() error {
	const ownDirs = "{{if and .Module .Module.Main}}{{.Dir}}{{end}}"
	out, err := exec.Command("go", "list", "-buildvcs=false", "-deps", "-f", ownDirs, mainPackage).Output()
	if err != nil {
		return fmt.Errorf("listing tenure's sources: %w", err)
	}
	for dir := range strings.Lines(string(out)) {
		if _, err := os.ReadDir(strings.TrimSuffix(dir, "\n")); err != nil {
			return err
		}
	}
	return nil
}
