// Package conformance checks that Tenure answers as Redis does. It holds only tests.
//
// There are three targets: the state machine in process, a follower of a real
// cluster, and the redis-server (8.8) that $TENURE_TEST_REDIS names. Tests that
// need Redis skip without it.
//
// # Transcripts
//
// Each file in testdata reads like a terminal, and runs against every target.
//
//	# A comment.
//	=== LT never lengthens a window
//	> SET k "two words\x00" EX 300
//	OK
//	> EXPIRE k 600 LT
//	0
//
//	=== DBSIZE does not count what is overdue
//	> SET k v PX 20
//	OK
//	+ 21ms
//	> DBSIZE
//	0
//	≠ 1
//
// A case begins with "===" and its name, on an empty server, in database 0. In a
// command, an argument in double quotes has Go's escapes. The answer takes one line
// and shows its RESP3 type:
//
//	OK    -2    "bulk"    nil    (error) ERR syntax error
//	[1 "a" nil]    {"field": "value"}    (set) ["a"]    (double) 1.5
//	(any order) ["a" "b"]    an array or a map whose order does not matter
//	*                        anything but an error
//
// Three more prompts stand in for ">". "2> command" speaks on a second connection. "?"
// is answered by the messages, since the last one, on the channels that begin with "__",
// as a map in their order. "if> command" is a premise, such as that a key of 200ms is
// still alive: a stall that makes it false skips the case.
//
// A line "≠ answer" marks a deliberate difference. It is what Redis answers while its
// active expiry is off. While that is on, Redis may give either answer.
//
// A line "+ duration" passes time. An item is alive in the millisecond of its
// deadline, so it takes 21ms to pass PX 20. A case that passes time runs twice: with
// delete entries running, and with them held back.
//
// The state machine runs on a virtual clock, where commands take no time and every
// answer is exact. On a real clock, a reading of TTL, PTTL, HTTL or HPTTL may be
// lower by the time that the case has measurably taken. Nothing else may vary, so
// that a busy machine cannot fail a case: TestTranscriptsSuitRealClocks stalls each
// one for 5 s at every step, in another year, and limits its waits to 250ms. Use
// TTLs of 20ms for what must die, 60 s or more for what must live, and 4102444800
// (the year 2100) for a fixed future. A case that needs more is tagged:
//
//	=== name [virtual clock]   only on the state machine, from Unix time 1800000000
//	=== name [server]          not on the state machine: it is about the connection
//
// The flag -rewrite fills in missing or wrong answers from the state machine. Read
// the diff, and let Redis confirm it:
//
//	go test ./cluster-test/conformance -run 'Transcripts/machine/strings' -rewrite
//	go test ./cluster-test/conformance -run 'Transcripts.*/(machine|redis)/strings'
//
// # The differential test
//
// TestDifferential sends the same generated commands to Tenure and to Redis, in RESP2
// and in RESP3. Each goes bare, inside MULTI, or inside redis.call or redis.pcall under
// either setresp. It compares the replies, to the wire type and the letter; the sequence
// of keyspace events; and, for half of the writes, whether another connection's WATCH
// broke. After each write it compares the values and deadlines of the keys named, and
// after each round those of all keys. Between calls come runs of transaction commands, in
// and out of place. A failure prints its seed and a transcript that leads to it.
//
//	go test ./cluster-test/conformance -run Differential/machine -seed 7 -rounds 500 -commands '^(set|getex)$'
//
// A command that touches data and has no generator is called with its required arguments alone.
// To try its options, give it a generator in its family's gen_*_test.go.
// A generator appends plausible arguments, with the methods of gen in gen_test.go:
//
//	"expire": {args: func(g *gen) { g.key(); g.time("EX"); g.maybe("NX", "XX", "GT", "LT") }},
//	"ttl":    {args: (*gen).key, compare: remaining(time.Second)},
//	"keys":   {args: (*gen).pattern, compare: anyOrder},
//
// One command in four is then damaged: an argument is dropped, repeated, swapped or
// corrupted. So a generator need not produce nonsense, only its command's own edge
// cases. A reply that rightly differs gets a compare function; see compare_test.go.
//
// The two servers never share a millisecond, so the test keeps away from deadlines.
// It tries each write on a fork of the state machine, and discards one that would put
// a deadline within a minute. Deadlines set from a TTL must agree to within the time
// that the two commands took; both are then moved to one fixed moment, so that later
// comparisons are exact. A blocking call that would wait for more than 20ms goes inside MULTI.
package conformance
