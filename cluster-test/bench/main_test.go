package bench

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

var (
	rounds     = flag.Int("rounds", 3, "how often each system runs each load")
	keyCount   = flag.Int("keys", million, "the keys that memory and punctuality are measured among; a restart has ten times as many")
	binaryFlag = flag.String("tenure", "", "the absolute path of an executable to measure in place of the working tree")
	chartPath  = flag.String("chart", "", "where to draw the summary, as SVG")

	chosenSystems = patternFlag("systems", "measure only the systems whose names match this regular expression")
	chosenLoads   = patternFlag("loads", "run only the loads whose names match this regular expression")
)

func patternFlag(name, usage string) *regexp.Regexp {
	pattern := new(regexp.Regexp)
	flag.TextVar(pattern, name, regexp.MustCompile(""), usage)
	return pattern
}

func TestMain(m *testing.M) {
	flag.Parse()
	if *rounds < 1 || *keyCount < 1000 {
		log.Fatal("there must be at least 1 round and 1,000 keys")
	}
	harness.Main(m)
	if len(results) == 0 {
		return
	}
	fmt.Print(results.table())
	if *chartPath == "" {
		return
	}
	if err := os.WriteFile(*chartPath, results.chart(), 0o644); err != nil {
		log.Fatal(err)
	}
}

const million = 1_000_000

// A system is the name of something that is measured.
type system string

const (
	redisSystem    system = "Redis"
	waitAOFSystem  system = "Redis, WAITAOF"
	etcdSystem     system = "etcd"
	tenureSystem   system = "Tenure"
	baselineSystem system = "Baseline"
)

// systems are the columns of the summary.
var systems = []system{redisSystem, waitAOFSystem, etcdSystem, tenureSystem}

func (s system) isChosen() bool { return chosenSystems.MatchString(string(s)) }

// turn runs f, unless the system is left out. What f starts is gone before the next turn begins.
func (s system) turn(b *testing.B, what string, f func(*testing.B)) {
	b.Helper()
	if s.isChosen() && !b.Run(what+"/"+string(s), f) {
		b.FailNow()
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// patience allows for ten million keys.
const patience = 10 * time.Minute

func await(b *testing.B, what string, ok func() bool) {
	b.Helper()
	for began := time.Now(); !ok(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > patience {
			b.Fatalf("gave up waiting for %s", what)
		}
	}
}
