package clustertest

import (
	"crypto/rand"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

var tryImage = flag.Bool("image", false, "build the image and try it, with a Docker engine on this machine")

func TestImageRunsDevWithItsConsole(t *testing.T) {
	if !*tryImage {
		t.Skip("needs -image, and Docker")
	}
	image := buildImage(t)

	t.Run("with a password", func(t *testing.T) {
		clients, console := runDevContainer(t, "--env", "TENURE_REQUIREPASS=secret", image, "dev", "--bind", "0.0.0.0")
		tryConsole(t, clients, "http://"+console, "secret")
	})
	t.Run("insecure", func(t *testing.T) {
		clients, console := runDevContainer(t, image, "dev", "--bind", "0.0.0.0", "--insecure")
		tryConsole(t, clients, "http://"+console, "")
	})
}

// buildImage returns the name of a new image. It pulls nothing, so the host's Go takes the place of the
// Dockerfile's. Like that one, it gets only the files that .dockerignore lets through.
func buildImage(t *testing.T) string {
	t.Helper()
	source := t.TempDir()
	holder := createContainer(t, dockerBuild(t, "--file", writeFile(t, "FROM scratch\nCOPY . /src\n"), ".."), "unused")
	runProgram(t, "docker", "cp", holder+":/src/.", source)

	t.Setenv("CGO_ENABLED", "0")
	t.Setenv("GOOS", runProgram(t, "docker", "version", "--format", "{{.Server.Os}}"))
	t.Setenv("GOARCH", runProgram(t, "docker", "version", "--format", "{{.Server.Arch}}"))
	binary := filepath.Join(source, "build/image/tenure")
	runProgram(t, "go", "build", "-C", source, "-trimpath", "-o", binary, "./cmd/tenure")
	if err := os.Chmod(binary, 0o755); err != nil { // whatever the umask: the image's user does not own it
		t.Fatal(err)
	}
	return dockerBuild(t, "--file", "../Dockerfile", "--target", "prebuilt", source)
}

// dockerBuild returns the name of an image that lasts until the test ends.
func dockerBuild(t *testing.T, args ...string) string {
	t.Helper()
	name := "tenure-test:" + rand.Text()
	runProgram(t, "docker", append([]string{"build", "--tag", name}, args...)...)
	t.Cleanup(func() { runProgram(t, "docker", "rmi", name) })
	return name
}

// createContainer returns the ID of a container that lasts until the test ends.
func createContainer(t *testing.T, args ...string) string {
	t.Helper()
	id := runProgram(t, "docker", append([]string{"create"}, args...)...)
	t.Cleanup(func() {
		if t.Failed() {
			logs, _ := exec.Command("docker", "logs", id).CombinedOutput()
			t.Logf("the container's output:\n%s", logs)
		}
		runProgram(t, "docker", "rm", "--force", "--volumes", id)
	})
	return id
}

// runDevContainer waits for a new container to pass the image's health check and to announce its console.
// It returns the published addresses of the first node and of the console.
func runDevContainer(t *testing.T, args ...string) (clients, console string) {
	t.Helper()
	clients, console = harness.FreeAddr(t), harness.FreeAddr(t)
	id := createContainer(t, append([]string{"--publish", clients + ":6379", "--publish", console + ":6390"}, args...)...)
	runProgram(t, "docker", "start", id)
	harness.New(t, harness.Options{Binary: "unused"}).WaitFor("the container to be healthy", func() error {
		if state := runProgram(t, "docker", "inspect", "--format", "{{.State.Status}} and {{.State.Health.Status}}", id); state != "running and healthy" {
			return fmt.Errorf("it is %s", state)
		}
		if banner := runProgram(t, "docker", "logs", id); !strings.Contains(banner, "Console: http://127.0.0.1:6390") {
			return fmt.Errorf("its banner is %q", banner)
		}
		return nil
	})
	return clients, console
}
