package clustertest

import (
	"strings"
	"testing"

	"github.com/tenuredb/tenure/internal/resptest"
)

func TestAPolicyAndItsFeedOutliveEveryNode(t *testing.T) {
	c := start(t)
	c.Followers()[0].Expect("EXPIRY POLICY SET cart: DEFAULT 1 FEED abandoned WITHVALUES", "OK")
	c.Leader().Expect("SAVE", "OK")
	for _, last := range []string{"before", "after"} {
		worker := block(t, c, c.Followers()[0], "XREAD BLOCK 0 STREAMS abandoned $")
		c.Followers()[1].Expect("SET cart:7 "+last, "OK")
		expectPhrases(t, resptest.Format(receive(t, worker)), "key cart:7 type string deadline", "value "+last)
		c.KillAll()
		c.StartAll()
	}
	expectOn(c.Nodes, "XLEN abandoned", "2")
}

func TestTTLsCountsEveryKeyOnce(t *testing.T) {
	t.Parallel()
	n := loneNode(t)
	openSession(t, n.Addr).all(
		[]string{"SELECT", "2"},
		numbered("MSET", 2500, "app:cache:%d", "%d"),
		append(numbered("MSETEX 30", 30, "session:%d", "%d"), "EX", "3600"),
		[]string{"SET", "session:far", "v", "PXAT", "9223372036854775807"},
	)
	ttls := func(args ...string) string {
		return strings.Join(strings.Fields(succeed(t, append([]string{"ttls"}, args...)...)), " ")
	}
	expectPhrases(t, ttls("--addr", n.Addr, "--db", "2"), "of 2,531:", "up to 1 h 30 ", "longer 1 ", "no deadline 2,500 ", `"app:cache:" 2,500 100.0%`)
	expectPhrases(t, ttls("--addr", "redis://"+n.Addr+"/2", "--match", "session:*"), "of 31:", "no deadline 0 ")
	expectPhrases(t, ttls("--addr", n.Addr), "No keys.")
	fail(t, "--db: ERR DB index is out of range", "ttls", "--addr", n.Addr, "--db", "16")
}
