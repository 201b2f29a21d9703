package clustertest

import (
	"crypto/sha256"
	"debug/elf"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

var release = flag.Bool("release", false, "try this platform's release archive, and go install")

func skipUnlessRelease(t *testing.T) {
	t.Helper()
	if !*release {
		t.Skip("needs -release, as it compiles everything anew")
	}
}

func TestReleaseArchiveRunsOutsideTheCheckout(t *testing.T) {
	skipUnlessRelease(t)
	dist := t.TempDir()
	t.Setenv("DIST", dist)
	runProgram(t, "../scripts/release.sh", "v1.2.3", runtime.GOOS+"/"+runtime.GOARCH)

	name := fmt.Sprintf("tenure_v1.2.3_%s_%s", runtime.GOOS, runtime.GOARCH)
	archive := filepath.Join(dist, name+".tar.gz")
	expectPhrases(t, readFile(t, filepath.Join(dist, "SHA256SUMS")), fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(readFile(t, archive))), name))
	runProgram(t, "tar", "-C", dist, "-xzf", archive)
	for _, part := range []string{"README.md", "docs", "deploy"} {
		runProgram(t, "diff", "-r", filepath.Join("..", part), filepath.Join(dist, name, part))
	}
	binary := filepath.Join(dist, name, "tenure")
	expectPhrases(t, runProgram(t, binary, "version"), "tenure v1.2.3 ")
	if runtime.GOOS == "linux" {
		file, err := elf.Open(binary)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		if file.Section(".interp") != nil {
			t.Error("the binary is not static")
		}
	}
	tryDev(t, binary)
	tryDevConsole(t, binary)
}

// The go command compiles a module's zip, which has only what git has, and not all of that.
func TestReleaseInstallsFromAGitURL(t *testing.T) {
	skipUnlessRelease(t)
	const module = "github.com/tenuredb/tenure"
	repository, bin := t.TempDir(), t.TempDir()
	runProgram(t, "go", "mod", "download")
	downloads := filepath.Join(runProgram(t, "go", "env", "GOMODCACHE"), "cache", "download")
	for name, value := range map[string]string{
		// The module comes from the repository. Git may use no network.
		"GIT_CONFIG_GLOBAL":   writeFile(t, fmt.Sprintf("[url %q]\ninsteadOf = https://%s\n", "file://"+repository, module)),
		"GIT_CONFIG_NOSYSTEM": "1",
		"GIT_ALLOW_PROTOCOL":  "file",
		"GONOPROXY":           module,
		// Its dependencies come from the user's module cache, where go.sum has vouched for them.
		"GOPROXY": "file://" + downloads,
		"GOSUMDB": "off",
		// The made-up version stays out of that cache.
		"GOMODCACHE": t.TempDir(),
		"GOBIN":      bin,
	} {
		t.Setenv(name, value)
	}
	commitCheckout(t, repository, "v1.2.3")
	// With -trimpath the dependencies need no new compilation, although they are in another directory.
	runProgram(t, "go", "install", "-C", t.TempDir(), "-modcacherw", "-trimpath", module+"/cmd/tenure@v1.2.3")

	binary := filepath.Join(bin, "tenure")
	expectPhrases(t, runProgram(t, binary, "version"), "tenure v1.2.3 ")
	tryDevConsole(t, binary)
}

// commitCheckout makes a bare repository, whose one commit has the checkout's files as they are now.
func commitCheckout(t *testing.T, repository, tag string) {
	t.Helper()
	runProgram(t, "git", "init", "--bare", repository)
	git := []string{"-C", "..", "--git-dir", repository, "--work-tree", ".", "-c", "user.name=Test", "-c", "user.email=test@example.com"}
	for _, args := range [][]string{{"add", "--all"}, {"commit", "--message", "Release"}, {"tag", tag}} {
		runProgram(t, "git", slices.Concat(git, args)...)
	}
}

// runProgram runs a program, which must exit with 0, and returns its standard output without the space around it.
func runProgram(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(program, args...) // not in the test's context, which ends before a cleanup runs
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// writeFile returns the path of a new file.
func writeFile(t *testing.T, data string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
