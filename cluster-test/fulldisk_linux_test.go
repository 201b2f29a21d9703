package clustertest

import (
	"fmt"
	"strings"
	"testing"
)

func TestLeaderWhoseDiskFillsStopsAndReturns(t *testing.T) {
	c := start(t)
	f := writeFacts(t, c)
	full, client := c.Leader(), c.Followers()[0]
	full.LimitFileSize(256 << 10)
	for i := range 32 { // twice what fits
		client.Expect(fmt.Sprintf("SET large:%d %s", i, large), "OK")
		f[fmt.Sprint("STRLEN large:", i)] = fmt.Sprint(len(large))
	}
	status, log := full.Wait(), full.Log()
	if status <= 0 || !strings.Contains(log, "cannot write to data directory "+full.Dir) || !strings.Contains(log, "free some space") {
		t.Fatalf("%s exited with status %d, and said:\n%s", full, status, log)
	}
	c.StartAll()
	f.verify(t, c)
}
