package inspect

import (
	"flag"
	"net"
	"strconv"
	"syscall"
	"testing"
	"time"
)

var nodeAddr = flag.String("node", "", "HOST:PORT of a node without a password, for BenchmarkCost")

// BenchmarkCost measures each function against a running node, which it only reads. docs/console.md says
// which keys it expects. The processor time is that of the node and of this process together, as the
// console is part of the node.
func BenchmarkCost(b *testing.B) {
	if *nodeAddr == "" {
		b.Skip("give -node")
	}
	survey := new(Survey)
	for _, c := range []struct {
		name string
		call func(*visitor)
	}{
		{"Cluster", func(v *visitor) { call(v, Cluster, ClusterQuery{}) }},
		{"SurveyStep", func(v *visitor) { call(v, survey.Step, SurveyQuery{Restart: survey.complete}) }},
		{"Policies", func(v *visitor) { call(v, Policies, PoliciesQuery{}) }},
		{"Leases", func(v *visitor) { call(v, Leases, LeasesQuery{}) }},
		{"KeysAll", func(v *visitor) { call(v, Keys, KeysQuery{}) }},
		{"KeysNone", func(v *visitor) { call(v, Keys, KeysQuery{Pattern: "*nowhere*"}) }},
		{"KeysExact", func(v *visitor) { call(v, Keys, KeysQuery{Pattern: "user:1"}) }},
		{"KeyString", func(v *visitor) { open(v, "user:1") }},
		{"KeyHash", func(v *visitor) { open(v, "hash") }},
		{"Slowlog", func(v *visitor) { call(v, Slowlog, SlowlogQuery{}) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			socket, err := net.Dial("tcp", *nodeAddr)
			if err != nil {
				b.Fatal(err)
			}
			v := newVisitor(b, socket)
			v.do("READONLY")
			v.do("CLIENT", "NO-TOUCH", "ON")
			var commands, bytes int
			start := processorSeconds(b, v)
			for b.Loop() {
				c.call(v)
				commands, bytes = commands+v.commands, bytes+v.sent+v.received
			}
			b.ReportMetric(1000*(processorSeconds(b, v)-start)/float64(b.N), "cpu-ms/op")
			b.ReportMetric(float64(commands)/float64(b.N), "commands/op")
			b.ReportMetric(float64(bytes)/float64(b.N), "resp-bytes/op")
		})
	}
}

func processorSeconds(b *testing.B, v *visitor) float64 {
	b.Helper()
	var own syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &own); err != nil {
		b.Fatal(err)
	}
	seconds := time.Duration(own.Utime.Nano() + own.Stime.Nano()).Seconds()
	for _, used := range parseInfo(v.do("INFO", "cpu").text()) {
		node, _ := strconv.ParseFloat(used, 64)
		seconds += node
	}
	return seconds
}
