package clustertest

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// The slot of the key k is 7629.
func TestAConsoleOnAShardSaysWhereOtherKeysAre(t *testing.T) {
	t.Parallel()
	first, url := startWithConsole(t, harness.Options{Nodes: 1, NamePrefix: "s1"})
	second := harness.New(t, harness.Options{Nodes: 1, NamePrefix: "s2"})
	second.StartAll()
	second.WaitHealthy()
	n, shards := first.Nodes[0], harness.Shards{first, second}
	n.Expect("MSET b here k there", "OK")
	n.Expect("EXPIRY POLICY SET cart: FEED {k}ended", "OK")
	n.Expect("ACL SETUSER ada on >hers ~* +@read", "OK")
	v := visit(t, url).logIn("", "")
	if answer := v.ask("cluster", `{}`, http.StatusOK); strings.Contains(answer, `"shard"`) {
		t.Errorf("a cluster without shards is %s", answer)
	}

	shards.Join()
	shards.Tool("move", "7629", "--to", "s2")
	shards.WaitSettled()
	v.ask("shards", `{}`, http.StatusOK, `"name":"s1","self":true,"slots":{"count":16383`, `"name":"s2","self":false,"slots":{"count":1,"ranges":"7629"}`)
	ada := visit(t, url).logIn("ada", "hers")
	ada.ask("shards", `{}`, http.StatusOK, `"right":"+shard|list"`)

	elsewhere := fmt.Sprintf(`"elsewhere":{"slot":7629,"addr":%q}`, second.Nodes[0].Addr)
	for _, v := range []*visitor{v, ada} {
		v.ask("cluster", `{}`, http.StatusOK, `"shard":"s1"`, `"databases":[{"db":0,"keys":1`)
		v.ask("key", `{"name":{"text":"b"}}`, http.StatusOK, `"text":"here"`)
		v.ask("key", keyK, http.StatusOK, elsewhere)
		v.ask("keys", `{"pattern":"k"}`, http.StatusOK, elsewhere)
		v.ask("keys", `{}`, http.StatusOK, `"text":"b"`)
		v.ask("policies", `{}`, http.StatusOK, elsewhere)
		v.ask("survey", `{}`, http.StatusOK, `"scanned":1,`)
		v.ask("leases", `{}`, http.StatusOK)
	}
	v.ask("keys", `{"db":1}`, http.StatusBadRequest, "only database 0")
}
