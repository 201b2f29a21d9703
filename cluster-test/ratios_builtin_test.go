package clustertest

import (
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

// These measurements compare sessions, leases, ONCE and CL.THROTTLE with what they replace. Each has
// 50 clients, spread over the three nodes.

// briefTurn is short, so that a slow spell of the machine falls on both loads. It needs many pairs.
const briefTurn = 250 * time.Millisecond

// ratioDepths are the numbers of requests that a client sends at a time.
var ratioDepths = []int{1, 16}

// roundRobin returns a load that goes round the numbers below count. Each request is the lines, with its
// number in the place of #.
func roundRobin(depth, count int, lines ...string) load {
	var next atomic.Int64
	templates := resptest.Split(lines...)
	return func() (commands [][]string) {
		for range depth {
			number := strconv.Itoa(int(next.Add(1)) % count)
			for _, template := range templates {
				args := make([]string, len(template))
				for i, word := range template {
					args[i] = strings.ReplaceAll(word, "#", number)
				}
				commands = append(commands, args)
			}
		}
		return commands
	}
}

// sessionBench stores that many sessions of 100 bytes, with an hour to live, in the database that its clients use.
func sessionBench(t *testing.T, c *harness.Cluster, db string, sessions int) *bench {
	t.Helper()
	s, set := openSession(t, c.Leader().Addr), roundRobin(1000, sessions, "SET session:# "+strings.Repeat("v", 100)+" EX 3600")
	s.do("SELECT", db)
	for range sessions / 1000 {
		s.all(set()...)
	}
	b := newBench(t, c.Nodes, 50, briefTurn)
	b.good = func(v reply.Value) bool { return v.Kind == reply.KindBulk }
	for _, conn := range b.conns {
		session{t, conn}.do("SELECT", db)
	}
	return b
}

// compareSessions measures GET in a database with IDLE, and another read in a database without any policy.
// It returns the highest rate of GET.
func compareSessions(t *testing.T, depth, sessions int, idle time.Duration, baseRead string, want float64) (highest float64) {
	t.Helper()
	c := startRatios(t)
	c.Leader().Expect(fmt.Sprint("EXPIRY POLICY SET session: LIFETIME 86400000 IDLE ", idle.Milliseconds()), "OK")
	base, subject := sessionBench(t, c, "1", sessions), sessionBench(t, c, "0", sessions)
	baseLoad, get := roundRobin(depth, sessions, baseRead), roundRobin(depth, sessions, "GET session:#")
	compareRates(t, t.Name(), func() float64 { return base.rate(baseLoad) }, func() float64 {
		rate := subject.rate(get)
		highest = max(highest, rate)
		return rate
	}, want)
	return highest
}

func TestSessionRate(t *testing.T) {
	for _, depth := range ratioDepths {
		t.Run(fmt.Sprint("hot keys, depth ", depth), func(t *testing.T) {
			compareSessions(t, depth, 1000, 30*time.Minute, "GET session:#", 0.9)
		})
		t.Run(fmt.Sprint("every read renews, depth ", depth), func(t *testing.T) {
			const idle = 30 * time.Second
			sessions := 15_000 + 6000*depth
			// 0.95 allows for the noise between two loads that do the same.
			rate := compareSessions(t, depth, sessions, idle, "GETEX session:# PX 30000", 0.95)
			if round := float64(sessions) / rate; round < idle.Seconds()/100 {
				t.Errorf("each key was read again after %.2f s, too soon for a renewal: the test needs more keys", round)
			}
		})
	}
}

// The scripts that an application would use on Redis.
const (
	acquireWithToken = `
		if redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return redis.call('INCR', KEYS[2]) end
		if redis.call('GET', KEYS[1]) == ARGV[1] then return tonumber(redis.call('GET', KEYS[2])) end
		return 0`
	addOnce = `
		local earlier = redis.call('GET', KEYS[2])
		if earlier then return tonumber(earlier) end
		local total = redis.call('INCRBY', KEYS[1], ARGV[1])
		redis.call('SET', KEYS[2], total, 'PX', 2000)
		return total`
	cellRate = `
		local time = redis.call('TIME')
		local now = time[1] * 1000 + time[2] / 1000
		local capacity, interval = ARGV[1] + 1, ARGV[3] * 1000 / ARGV[2]
		local untilFull = math.max((redis.call('GET', KEYS[1]) or now) - now, 0)
		local early = untilFull - (capacity - 1) * interval
		if early > 0 then return {1, capacity, 0, math.ceil(early / 1000), math.ceil(untilFull / 1000)} end
		untilFull = untilFull + interval
		redis.call('SET', KEYS[1], now + untilFull, 'PX', math.ceil(untilFull))
		return {0, capacity, math.floor(capacity - untilFull / interval), -1, math.ceil(untilFull / 1000)}`
)

func TestBuiltInRate(t *testing.T) {
	const neverAgain = 1 << 40
	for _, test := range []struct {
		name, script     string
		keys             int
		scripted, native []string // the first of scripted is the arguments of the script
	}{
		{
			"LEASE", acquireWithToken, neverAgain,
			[]string{"2 lock:# fence me 30000", "DELEX lock:# IFEQ me"}, []string{"LEASE ACQUIRE lease:# me 30000", "LEASE RELEASE lease:# me"},
		},
		{"ONCE", addOnce, neverAgain, []string{"2 total seen:# 5"}, []string{"ONCE request:# 2000 INCRBY total 5"}},
		{"CL.THROTTLE", cellRate, 10_000, []string{"1 rate:# 100000 1 1"}, []string{"CL.THROTTLE cell:# 100000 1 1"}},
	} {
		for _, depth := range ratioDepths {
			t.Run(fmt.Sprint(test.name, ", depth ", depth), func(t *testing.T) {
				c := startRatios(t)
				sha := ask(t, c.Leader(), "SCRIPT", "LOAD", test.script).Text
				scripted := append([]string{"EVALSHA " + sha + " " + test.scripted[0]}, test.scripted[1:]...)
				b := newBench(t, c.Nodes, 50, briefTurn)
				b.good = func(v reply.Value) bool { return v.Int > 0 || len(v.Items) == 5 && v.Items[0].Int == 0 }
				b.compare(t.Name(), roundRobin(depth, test.keys, scripted...), roundRobin(depth, test.keys, test.native...), 1)
			})
		}
	}
}
