package bench

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/costly"
)

var onlyInputs = flag.String("inputs", "", "measure only the costly inputs whose names contain this")

// BenchmarkBystander measures how long each costly input, sent to a follower, keeps a client of
// the leader waiting.
func BenchmarkBystander(b *testing.B) {
	var rows []string
	for _, input := range costly.Inputs() {
		if !strings.Contains(input.Name, *onlyInputs) {
			continue
		}
		waits := map[system][]time.Duration{}
		for range *rounds {
			for _, s := range []subject{redis, tenure} {
				s.with(b, input.Name, func(d deployment) { waits[s.system] = append(waits[s.system], d.worstWait(input)) })
			}
		}
		onRedis, onTenure := percentile(waits[redis.system], 50), percentile(waits[tenure.system], 50)
		rows = append(rows, fmt.Sprintf("%s | %d | %d | %.1f", input.Name, onRedis.Milliseconds(), onTenure.Milliseconds(), float64(onTenure)/float64(onRedis)))
	}
	printTable("Input | Redis, ms | Tenure, ms | Ratio", rows)
}

func (d deployment) worstWait(input costly.Input) time.Duration {
	client := costly.NewClient(d.follower, d.cluster != nil)
	defer client.Close()
	if input.Prepare != nil {
		if err := input.Prepare(client); err != nil {
			d.b.Fatal(err)
		}
	}
	bystander := costly.StartBystander(d.leader)
	err := input.Run(client)
	worst, failure := bystander.Stop()
	if err != nil || failure != nil {
		d.b.Fatalf("the client got %v, and the bystander %v", err, failure)
	}
	return worst
}
