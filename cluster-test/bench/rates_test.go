package bench

import (
	"slices"
	"testing"
)

// speeds are those of one workload, in the order of the rounds.
type speeds struct {
	workload
	leader, follower map[system][]speed
}

// BenchmarkRates has the systems take turns at each workload.
func BenchmarkRates(b *testing.B) {
	baseline := baselineSubject(b)
	all := each(chosenWorkloads(b), func(w workload) speeds { return speeds{w, map[system][]speed{}, map[system][]speed{}} })
	for round := range *rounds {
		// Two builds go first in alternate rounds, so that neither gains from its place in the order.
		builds := []subject{tenure}
		if baseline != nil {
			builds = slices.Insert(builds, round%2, *baseline)
		}
		for _, s := range all {
			s.addRound(b, builds)
		}
	}
	for _, s := range all {
		s.summarize()
	}
	printTable(cells("Latency in ms: p50, p99", systemColumns(), "Rate on a follower ÷ on the leader"), each(all, speeds.latencyRow))
	if baseline != nil {
		printTable("Load | Baseline ÷ Redis | Tenure ÷ baseline | The same on a follower", each(all, speeds.baselineRow))
	}
}

// addRound has Redis and Tenure go one after the other, because their ratio matters most.
func (s speeds) addRound(b *testing.B, builds []subject) {
	b.Helper()
	turn := func(of subject, into map[system][]speed, send func(deployment) speed) {
		of.with(b, s.name, func(d deployment) {
			into[of.system] = append(into[of.system], s.run(d, func() speed { return send(d) }))
		})
	}
	toLeader := func(d deployment) speed { return s.send(d.b, d.leader) }
	toFollower := func(d deployment) speed { return s.send(d.b, d.follower) }

	if s.writes {
		turn(waitAOF, s.leader, s.sendWithWaitAOF)
	}
	turn(redis, s.leader, toLeader)
	for _, build := range builds {
		turn(build, s.leader, toLeader)
	}
	for _, build := range builds {
		turn(build, s.follower, toFollower)
	}
	if s.etcdJob != "" {
		withEtcd(b, s.name, func(c etcdCluster) { s.leader[etcdSystem] = append(s.leader[etcdSystem], s.runOnEtcd(c)) })
	}
}

func (s speeds) summarize() {
	for _, of := range systems {
		for _, sample := range s.leader[of] {
			results.add(measure{ratesGroup, s.name, "1000/s", s.charted}, of, sample.thousands())
		}
	}
}

func rateRatio(ours, theirs []speed) string {
	return ratioCell(each(ours, speed.thousands), each(theirs, speed.thousands))
}

func (s speeds) latencyRow() string {
	latencies := each(systems, func(of system) string {
		samples := s.leader[of]
		if len(samples) == 0 {
			return dash
		}
		return medianCell(samples, func(s speed) float64 { return s.P50 }) + ", " + medianCell(samples, func(s speed) float64 { return s.P99 })
	})
	onFollower := ratios(each(s.follower[tenureSystem], speed.thousands), each(s.leader[tenureSystem], speed.thousands))
	return cells(s.name, cells(latencies...), medianCell(onFollower, func(ratio float64) float64 { return ratio }))
}

func (s speeds) baselineRow() string {
	return cells(s.name,
		rateRatio(s.leader[baselineSystem], s.leader[redisSystem]),
		rateRatio(s.leader[tenureSystem], s.leader[baselineSystem]),
		rateRatio(s.follower[tenureSystem], s.follower[baselineSystem]))
}
