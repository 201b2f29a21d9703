package clustertest

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/internal/resptest"
)

// sentinelRequests are what the libraries of cluster-test/clients send in Sentinel mode.
var sentinelRequests = []string{
	masterAddr, "SENTINEL MASTER tenure", "SENTINEL MASTERS", "SENTINEL SENTINELS tenure", "SENTINEL REPLICAS tenure", "SENTINEL SLAVES tenure",
	"ROLE", "INFO", "PING", "CLIENT SETNAME app", "CLIENT SETINFO LIB-NAME app",
	"SUBSCRIBE +switch-master +slave-reconf-done",
	"SUBSCRIBE +sentinel +slave -sdown +sdown +switch-master +reboot",
	"PSUBSCRIBE switch-master [-+]sdown +slave +sentinel [-+]odown +slave-reconf-done",
}

func TestTheManualsUserCanUseSentinelMode(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/security.md")
	if err != nil {
		t.Fatal(err)
	}
	example := regexp.MustCompile(`(?m)^ACL SETUSER app on >(\S+) .*$`).FindStringSubmatch(string(page))
	if example == nil {
		t.Fatal("docs/security.md has no user named app")
	}
	n, login := loneNode(t), "app "+example[1]
	n.Expect(example[0], "OK")

	for _, line := range slices.Concat(sentinelRequests, []string{"SET session:1 v", "SUBSCRIBE __keyevent@0__:expired"}) {
		v := exchange(t, loggedIn(t, n, login), line)
		if v.IsError() {
			t.Errorf("%s: %s", line, resptest.Format(v))
		}
	}
	conn := loggedIn(t, n, login)
	for _, line := range []string{"SENTINEL FAILOVER tenure", "MEMBER LEAD n1", "FLUSHALL", "GET other", "SUBSCRIBE other", "PSUBSCRIBE *"} {
		got := resptest.Format(exchange(t, conn, line))
		if !strings.HasPrefix(got, "NOPERM") {
			t.Errorf("%s: got %s, want NOPERM", line, got)
		}
	}
}
