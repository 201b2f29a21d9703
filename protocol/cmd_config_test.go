package protocol

import (
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/acl"
)

func immutable(name string) string { return "-" + errSetFailed(name, errImmutable).Error() }

func TestEveryParameterCanBeSetToWhatItIs(t *testing.T) {
	server := start(t, Config{Dir: "/data", Settings: map[string]string{"request-timeout": "5s", "max-args": "1000"}}, newFakeNode())
	rdb := redis.NewClient(&redis.Options{Addr: server.addr})
	defer rdb.Close()
	parameters, err := rdb.ConfigGet(t.Context(), "*").Result()
	if err != nil || parameters["dir"] != "/data" {
		t.Fatalf("got %v, %v", parameters, err)
	}
	for name, value := range parameters {
		if err := rdb.ConfigSet(t.Context(), name, value).Err(); err != nil {
			t.Errorf("%s %q: %v", name, value, err)
		}
	}
	server.dial(t).converse(
		"CONFIG SET proto-max-bulk-len 32MB maxmemory-clients 1gb appendonly YES request-timeout 5000ms max-args 1k", "+OK",
		"CONFIG SET proto-max-bulk-len 32m", immutable("proto-max-bulk-len"),
		"CONFIG SET dir /DATA", immutable("dir"),
		"CONFIG SET timeout 7 appendonly no", immutable("appendonly"),
		"CONFIG GET timeout", "*2 $7 timeout $1 0",
	)
}

func TestMemorySettingsAreTheClusters(t *testing.T) {
	node := newFakeNode()
	one, other := start(t, Config{}, node).dial(t), start(t, Config{}, node).dial(t)
	one.converse(
		"CONFIG SET MAXMEMORY 1kb maxmemory-policy ALLKEYS-LRU", "+OK",
		"MULTI", "+OK", "CONFIG SET lfu-log-factor 3", "+QUEUED", "CONFIG GET lfu-log-factor", "+QUEUED",
		"EXEC", "*2 +OK *2 $14 lfu-log-factor $1 3",
	)
	other.converse("CONFIG GET maxmemory maxmemory-policy", "*4 $9 maxmemory $4 1024 $16 maxmemory-policy $11 allkeys-lru")
}

func TestNodeAndClusterSettingsChangeTogetherOrNotAtAll(t *testing.T) {
	onTenureAndRedis(t, func(t *testing.T, dial func() *testClient) { //nolint:thelper // the body of a subtest
		c := dial()
		c.converse("CONFIG SET timeout 70 maxmemory 1gb", ok)
		for _, line := range []string{"timeout 80 maxmemory x", "maxmemory 2gb timeout x", "maxmemory 2gb timeout 80 MAXMEMORY 3gb"} {
			if got := c.do("CONFIG SET " + line); !strings.HasPrefix(got, "-ERR CONFIG SET failed") {
				t.Errorf("%s gave %s", line, got)
			}
		}
		c.converse("CONFIG GET timeout", "*2 $7 timeout $2 70", "CONFIG GET maxmemory", "*2 $9 maxmemory $10 1073741824",
			"MULTI", ok, "CONFIG SET maxmemory 0 timeout 0", "+QUEUED", "EXEC", "*1 +OK",
			"CONFIG GET timeout", "*2 $7 timeout $1 0", "CONFIG GET maxmemory", "*2 $9 maxmemory $1 0")
	})
}

func TestRequirepassReplacesTheDefaultUsersPasswords(t *testing.T) {
	onTenureAndRedis(t, func(_ *testing.T, dial func() *testClient) {
		admin := dial()
		admin.converse("AUTH default any", ok, "SET k v", ok, "CONFIG SET requirepass one", ok)
		dial().converse("GET k", noAuth, "AUTH one", ok, "GET k", "$1 v")
		admin.converse("MULTI", ok, `CONFIG SET REQUIREPASS "two words"`, "+QUEUED", "EXEC", "*1 +OK")
		dial().converse("AUTH one", wrongPass, `AUTH "two words"`, ok)
		admin.converse(`CONFIG SET requirepass ""`, ok)
		dial().converse("GET k", "$1 v")
	})
}

func TestRequirepassIsRefused(t *testing.T) {
	node := newFakeNode()
	start(t, withPassword("flag"), node).dial(t).converse("AUTH flag", ok,
		"CONFIG SET requirepass new", "-"+errSetFailed("requirepass", errFromFlag).Error())
	start(t, Config{}, node).dial(t).converse(
		"CONFIG SET timeout 1 requirepass new", "-"+errSetFailed("requirepass", errNotAlone).Error(),
		"ACL SETUSER ada on nopass +config", ok, "AUTH ada x", ok,
		"CONFIG SET requirepass new", "-NOPERM User ada has no permissions to run the 'acl|setuser' command")
	for _, call := range node.given {
		if text := fmt.Sprint(call); strings.Contains(text, acl.HashOf("new").String()) {
			t.Errorf("the node was given %s", text)
		}
	}
}

func TestThereIsNoACLFile(t *testing.T) {
	onTenureAndRedis(t, func(t *testing.T, dial func() *testClient) { //nolint:thelper // the body of a subtest
		for _, line := range []string{"ACL SAVE", "ACL LOAD"} {
			if got := dial().do(line); !strings.HasPrefix(got, "-ERR This Redis instance is not configured to use an ACL file. ") {
				t.Errorf("%s gave %s", line, got)
			}
		}
	})
}

func TestListpackParametersAreTrue(t *testing.T) {
	c := start(t, Config{}, newFakeNode()).dial(t)
	for kind, add := range map[string]string{"hash": "HSET hash f%d v", "set": "SADD set m%d", "zset": "ZADD zset 1 m%d"} {
		words := strings.Fields(c.do("CONFIG GET " + kind + "-max-listpack-entries"))
		most, err := strconv.Atoi(words[len(words)-1])
		if err != nil {
			t.Fatal(err)
		}
		for size := 1; size <= most+1; size++ {
			c.converse(fmt.Sprintf(add, size), ":1")
			if got := c.do("OBJECT ENCODING " + kind); (got == "$8 listpack") != (size <= most) {
				t.Fatalf("a %s of %d has the encoding %s, and the parameter is %d", kind, size, got, most)
			}
		}
	}
}

func TestMaxClientsChangesLive(t *testing.T) {
	node := newFakeNode()
	server := start(t, Config{MaxClients: 1}, node)
	sentinel := start(t, Config{Sentinel: true, ClientPort: server.Server}, node)
	first := server.dial(t)
	first.converse("CONFIG SET maxclients 2", "+OK")
	second := server.dial(t)
	wantFields(t, second, "clients", "maxclients:2", "connected_clients:2")

	first.converse("CONFIG SET maxclients 1", "+OK")
	second.converse("PING", "+PONG")
	server.dial(t).expect("-" + errMaxClients.Error())
	sentinel.dial(t).converse("PING", "+PONG")
	sentinel.dial(t).expect("-" + errMaxClients.Error())
}

func TestLogLevelChangesLive(t *testing.T) {
	level := new(slog.LevelVar)
	c := start(t, Config{LogLevel: level}, newFakeNode()).dial(t)
	c.converse("CONFIG GET loglevel", "*2 $8 loglevel $6 notice")
	for name, least := range map[string]slog.Level{
		"debug": slog.LevelDebug, "verbose": slog.LevelInfo, "notice": slog.LevelInfo, "warning": slog.LevelWarn, "nothing": slog.LevelError + 4,
	} {
		c.converse("CONFIG SET loglevel "+name, "+OK")
		if got := c.do("CONFIG GET loglevel"); !strings.HasSuffix(got, " "+name) || level.Level() > least || level.Level() <= least-4 {
			t.Errorf("%s gave %s, and the level %v", name, got, level)
		}
	}
}

func TestTimeoutClosesOnlyIdleClients(t *testing.T) {
	server := start(t, Config{}, newFakeNode())
	admin := server.dial(t)
	admin.converse("CONFIG SET timeout 3600", "+OK")
	clients, ids := map[string]*testClient{}, map[string]string{}
	for name, input := range map[string]string{
		"idle": "", "within a command": "*1\r\n$100000\r\n" + strings.Repeat("x", 50_000), "active": "",
		"subscribed": "SUBSCRIBE c\n", "monitoring": "MONITOR\n", "blocked": "WAIT 9 0\n",
	} {
		c := server.dial(t)
		clients[name], ids[name] = c, c.id()
		c.send(input)
	}
	clients["subscribed"].read()
	clients["monitoring"].read()
	admin.awaitBlocked(t, ids["blocked"])
	closer, now := &idleCloser{clients: server.clients, log: server.cfg.Logger}, time.Now()
	isActive := func(c *client) bool {
		_, blocked := c.inspect()
		return !blocked && !c.idle.Load() && c.socket.Stalled() == 0
	}
	eventually(t, "the traffic has ended", func() bool {
		return server.clients.traffic().BytesIn > 50_000 && !slices.ContainsFunc(server.clients.all(), isActive)
	})
	closer.check(now)

	closer.check(now.Add(time.Hour - time.Second))
	if got := len(server.clients.all()); got != 1+len(clients) {
		t.Fatalf("only %d clients are left before the timeout", got)
	}
	clients["active"].converse("PING", "+PONG")
	admin.converse("PING", "+PONG")
	eventually(t, "two clients are closed", func() bool {
		closer.check(now.Add(time.Hour))
		return len(server.clients.all()) <= len(clients)-1
	})
	for name, id := range ids {
		closed := len(admin.fieldsOf(id)) == 0
		if closed != (name == "idle" || name == "within a command") {
			t.Errorf("the client that is %s: closed is %v", name, closed)
		}
	}
	clients["idle"].expectEnd()
}
