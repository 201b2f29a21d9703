package console

import (
	"flag"
	"net"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

var browser = flag.Bool("browser", false, "run the tests in Chromium; the arguments after -- go to Playwright")

func TestMain(m *testing.M) { harness.Main(m) }

func TestBrowser(t *testing.T) {
	if !*browser {
		t.Skip("this needs Node.js and Chromium: run cluster-test/console/run.sh")
	}
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	harness.Binary(t) // the build must not count against the first test
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	defer serving.Wait()
	defer listener.Close()
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return // the test is over
			}
			serving.Go(func() { serveCluster(t, conn) })
		}
	})

	playwright := exec.CommandContext(t.Context(), "node", append([]string{"node_modules/@playwright/test/cli.js", "test"}, flag.Args()...)...)
	playwright.Env = append(os.Environ(), "TENURE_TEST_CLUSTERS="+listener.Addr().String(), "TENURE_TEST_CHROMIUM="+chromium)
	playwright.Stdout, playwright.Stderr = os.Stdout, os.Stderr
	if err := playwright.Run(); err != nil {
		t.Errorf("Playwright: %v", err)
	}
}
