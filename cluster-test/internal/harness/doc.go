// Package harness runs clusters of real tenure processes on loopback, and injects faults into them.
// It needs Go and a Unix shell, but neither root nor Docker.
//
//	func TestMain(m *testing.M) { harness.Main(m) }
//
//	func TestFailover(t *testing.T) {
//		c := harness.Start(t, harness.Options{})
//		c.Followers()[0].Expect("SET k v", "OK")
//		c.Leader().Kill()
//		c.Leader().Expect("GET k", "v")
//	}
//
// A method that returns no error fails the test instead, so call it only from the test's own
// goroutine. Other goroutines talk to a node with [Node.Try] or resptest.Dial(node.Addr).
//
// When the test ends, its nodes are killed. The test fails if a node's log has a panic or a race
// report, or if a node exited without being asked to. A failed test keeps the logs and data
// directories, and prints where they are.
package harness
