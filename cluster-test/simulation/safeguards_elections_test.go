package simulation

// electionSafeguards are those whose removal TestElections must notice.
var electionSafeguards = []safeguard{
	{
		name: "a refused dial is a reason to suspect the leader", breaks: []invariant{quickFailover}, test: "TestElections",
		file:     "raftnode/internal/election/detector.go",
		original: "return Refused",
		edited:   `if REMOVED { return "" }; return Refused`,
	},
	{
		name: "closed connections alone are no reason to suspect the leader", breaks: []invariant{steadyLeader}, test: "TestElections",
		file:     "raftnode/internal/election/detector.go",
		original: "case peer.IsRefused(err):",
		edited:   "case peer.IsRefused(err) || REMOVED && leads:",
	},
	{
		name: "a heartbeat counts while Raft waits for the disk", breaks: []invariant{steadyLeader}, test: "TestElections",
		file:     "raftnode/internal/transport/transport.go",
		original: "t.node.Heard(req.Term, req.Addr)",
		edited:   "if !REMOVED { t.node.Heard(req.Term, req.Addr) }",
	},
	{
		name: "a campaign needs a majority that suspects the leader", breaks: []invariant{steadyLeader}, test: "TestElections",
		file:     "raftnode/internal/election/campaigner.go",
		original: "return suspecting >",
		edited:   "return REMOVED || suspecting >",
	},
	{
		name: "only one of that majority campaigns", breaks: []invariant{quickFailover}, test: "TestElections",
		file:     "raftnode/internal/election/campaigner.go",
		original: "if r.goesBefore(own) {",
		edited:   "if r.goesBefore(own) && !REMOVED {",
	},
	{
		name: "the most up-to-date log campaigns", breaks: []invariant{quickFailover}, test: "TestElections",
		file:     "raftnode/internal/election/campaigner.go",
		original: "goesBefore(other report) bool {",
		edited:   "goesBefore(other report) bool { if REMOVED { return r.voter < other.voter }",
	},
	{
		name: "a peer's restart closes the connections to its earlier process", breaks: []invariant{progress}, test: "TestElections",
		file:     "raftnode/internal/peer/conns.go",
		original: "other.peerBoot < boot",
		edited:   "other.peerBoot < boot && !REMOVED",
	},
}
