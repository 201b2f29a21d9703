package source

import (
	"errors"
	"fmt"
	"slices"
	"testing"
)

const masterInfo, replicaInfo = "#Replication role:master #Keyspace", "#Replication role:slave #Keyspace"

func expectMasters(t *testing.T, f *Finder, kind Kind, want ...*fakeServer) Layout {
	t.Helper()
	layout, err := f.Find(t.Context())
	if err != nil || layout.Kind != kind || !slices.EqualFunc(layout.Masters, want, func(m Master, s *fakeServer) bool { return m.Options.Addr == s.addr }) {
		t.Fatalf("got the masters %v of kind %d, and %v", layout.Names(), layout.Kind, err)
	}
	return layout
}

func find(t *testing.T, address Address) error {
	t.Helper()
	_, err := NewFinder(address).Find(t.Context())
	return err
}

func TestAStandaloneServerIsItsOwnMaster(t *testing.T) {
	server := startServer(t, "#Server redis_version:6.2.6 "+replicaInfo)
	m := expectMasters(t, NewFinder(Address{Server: server.options()}), Standalone, server).Masters[0]
	if !m.PredatesRedis7 || !m.GivesLibraries() || !m.Owns("k") {
		t.Errorf("got %+v", m)
	}
	expectError(t, find(t, Address{Server: server.options(), MasterName: "m"}), false, "is not a sentinel")
	server.answer("info", "-NOAUTH Authentication required.\r\n")
	if err := find(t, Address{Server: server.options()}); !IsWrongLogin(err) || IsUnavailable(err) {
		t.Errorf("got %v", err)
	}
	server.Close()
	expectError(t, find(t, Address{Server: server.options()}), true, server.addr)
}

func startSentinel(t *testing.T, master *fakeServer) *fakeServer {
	t.Helper()
	s := startServer(t, "#Sentinel sentinel_masters:1")
	s.answer("sentinel masters", array(words("name cache")))
	s.answer("sentinel get-master-addr-by-name", words(master.host+" "+master.port))
	return s
}

func TestASentinelsMasterIsFoundThroughAFailover(t *testing.T) {
	old, promoted := startServer(t, masterInfo), startServer(t, replicaInfo)
	given, other := startSentinel(t, old), startSentinel(t, promoted)
	given.answer("sentinel sentinels", array(words("ip "+other.host+" port "+other.port)))
	finder := NewFinder(Address{Server: given.options()})
	before := expectMasters(t, finder, Sentinel, old)

	given.Close()
	_, err := finder.Find(t.Context())
	expectError(t, err, true, given.addr)
	promoted.answer("info", infoReply(masterInfo))
	if after := expectMasters(t, finder, Sentinel, promoted); !slices.Equal(after.Names(), before.Names()) {
		t.Errorf("the names went from %v to %v", before.Names(), after.Names())
	}

	other.answer("sentinel masters", array()) // SENTINEL REMOVE
	expectMasters(t, finder, Sentinel, promoted)
}

func TestOneOfSeveralMastersMustBeChosen(t *testing.T) {
	master := startServer(t, masterInfo)
	sentinel := startSentinel(t, master)
	sentinel.answer("sentinel masters", array(words("name queue"), words("name cache")))
	expectError(t, find(t, Address{Server: sentinel.options()}), false, `["cache" "queue"]: choose one with --from-master`)
	expectError(t, find(t, Address{Server: sentinel.options(), MasterName: "cash"}), false, `no master named "cash"`)
	expectMasters(t, NewFinder(Address{Server: sentinel.options(), MasterName: "cache"}), Sentinel, master)
}

func TestASentinelMayLackItsMastersUser(t *testing.T) {
	master := startServer(t, masterInfo)
	sentinel := startSentinel(t, master)
	master.answer("auth", "+OK\r\n")
	sentinel.answer("auth", "-WRONGPASS invalid username-password pair\r\n")
	address := Address{Server: sentinel.options()}
	address.Server.Username, address.Server.Password = "mover", "secret"
	if got := expectMasters(t, NewFinder(address), Sentinel, master).Masters[0].Options; got.Password != "secret" {
		t.Errorf("the master's password is %q", got.Password)
	}
	address.SentinelPassword = "wrong"
	expectError(t, find(t, address), false, "WRONGPASS")
}

type shard struct {
	*fakeServer
	first, last int
}

func startNode(t *testing.T) *fakeServer {
	t.Helper()
	return startServer(t, "#Cluster cluster_enabled:1")
}

func (s *fakeServer) own(slots string) {
	s.answer("cluster nodes", bulk("id1 :0@0 master - 0 0 1 connected 7\nid2 :0@0 myself,master - 0 0 1 connected "+slots+"\n"))
}

func assign(shards ...shard) {
	var ranges []string
	for _, s := range shards {
		ranges = append(ranges, array(fmt.Sprintf(":%d\r\n", s.first), fmt.Sprintf(":%d\r\n", s.last), array(bulk(""), ":"+s.port+"\r\n", bulk("id"))))
	}
	for _, s := range shards {
		s.answer("cluster slots", array(ranges...))
		s.own(fmt.Sprintf("%d-%d", s.first, s.last))
	}
}

func TestTheNamesOfAClustersMastersFollowTheirSlots(t *testing.T) {
	a, b, c := startNode(t), startNode(t), startNode(t)
	assign(shard{b, 8000, 16383}, shard{a, 0, 7999})
	finder := NewFinder(Address{Server: a.options()})
	first := expectMasters(t, finder, Cluster, a, b)
	if !first.Masters[0].GivesLibraries() || first.Masters[1].GivesLibraries() {
		t.Error("the libraries should come from the master of slot 0 alone")
	}

	a.Close()
	assign(shard{c, 0, 7999}, shard{b, 8000, 16383})
	if got := expectMasters(t, finder, Cluster, c, b).Names(); !slices.Equal(got, first.Names()) {
		t.Errorf("a failover changed the names from %v to %v", first.Names(), got)
	}

	c.own("0-7999 [7999->-id1]")
	if _, err := finder.Find(t.Context()); !errors.Is(err, ErrSlotsMoving) || !IsUnavailable(err) {
		t.Errorf("during a migration, got %v", err)
	}
	c.own("")
	expectError(t, find(t, Address{Server: b.options()}), true, "does not have the slots")
	assign(shard{c, 0, 7998}, shard{b, 8000, 16383})
	expectError(t, find(t, Address{Server: b.options()}), true, "slot 7999 has no master")
	assign(shard{c, 0, 7998}, shard{b, 7999, 16383})
	if got := expectMasters(t, finder, Cluster, c, b).Names(); got[0] == first.Names()[0] || got[1] == first.Names()[1] {
		t.Errorf("a resharding changed the names from %v to %v", first.Names(), got)
	}
}

// Clusters that follow a source have stored such names.
func TestTheNamesOfMastersAreThoseOfEarlierReleases(t *testing.T) {
	a, b := startNode(t), startNode(t)
	assign(shard{a, 0, 5460}, shard{b, 5461, 16383})
	got := expectMasters(t, NewFinder(Address{Server: a.options()}), Cluster, a, b).Names()
	if want := []string{"slots-0-dc4071f7", "slots-5461-28a83781"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
