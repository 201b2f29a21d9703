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
	buildOnce = sync.OnceValues(func() (string, error) {
		path, err := build(".", dir)
		if err != nil {
			return "", err
		}
		return path, dependOnSources()
	})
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

// BinaryAt builds the tenure executable of a git revision, and returns its path, which is valid
// until the test ends. It fails the test if this checkout's history lacks the revision.
func BinaryAt(tb testing.TB, revision string) string {
	tb.Helper()
	source := tb.TempDir()
	if err := export(revision, source); err != nil {
		tb.Fatalf("cannot read revision %s from git history: %v\n"+
			"This needs a clone with its history. In a shallow clone, run: git fetch --unshallow", revision, err)
	}
	path, err := build(source, tb.TempDir())
	if err != nil {
		tb.Fatalf("revision %s: %v", revision, err)
	}
	return path
}

// export writes the files of a git revision to a directory, and leaves the checkout as it is.
func export(revision, dir string) error {
	// In a subdirectory, git would archive only that subdirectory.
	root, err := output("git", "rev-parse", "--show-toplevel")
	if err != nil {
		return err
	}
	archive := filepath.Join(dir, "source.tar")
	if _, err := output("git", "-C", root, "archive", "--output", archive, "--end-of-options", revision); err != nil {
		return err
	}
	_, err = output("tar", "-C", dir, "-xf", archive)
	return err
}

// output runs a program and returns its standard output. An error includes its standard error.
func output(program string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", program, err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(out)), nil
}

// Race reports whether the tests, and so the nodes, run under the race detector.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// build compiles the module that contains sourceDir, and returns the executable's path in outputDir.
func build(sourceDir, outputDir string) (string, error) {
	path := filepath.Join(outputDir, "tenure")
	// Linking is quicker without a debugger's tables, which stack traces do not need.
	_, err := output("go", "build", "-C", sourceDir, "-buildvcs=false", "-ldflags=-w", fmt.Sprint("-race=", Race()), "-o", path, mainPackage)
	if err != nil {
		return "", fmt.Errorf("building tenure: %w", err)
	}
	return path, nil
}

// dependOnSources opens the server's source directories. The go command reuses a test's
// result until something that the test imported or opened changes, and would otherwise
// report a cached pass for a server that has been edited since.
func dependOnSources() error {
	const ownDirs = "{{if and .Module .Module.Main}}{{.Dir}}{{end}}"
	out, err := output("go", "list", "-buildvcs=false", "-deps", "-f", ownDirs, mainPackage)
	if err != nil {
		return fmt.Errorf("listing tenure's sources: %w", err)
	}
	for dir := range strings.Lines(out) {
		if _, err := os.ReadDir(strings.TrimSuffix(dir, "\n")); err != nil {
			return err
		}
	}
	return nil
}
