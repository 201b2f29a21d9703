package clustertest

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// A site is the five hosts of an operator who follows the manual: three founders, and two that joined.
type site struct {
	t        *testing.T
	cluster  *harness.Cluster
	hosts    []*host
	password string
}

func TestTheRunbooks(t *testing.T) {
	if testing.Short() {
		t.Skip("starts many tools, one after another; other scenarios found, move and recover nodes")
	}
	t.Parallel()
	s := &site{t: t, cluster: harness.New(t, harness.Options{}), password: "first"}
	s.cluster.UsePassword(s.password)
	s.found()
	s.hosts[0].Expect("SET lock held NX PXAT 4102444800000", "OK")
	for _, follow := range []func(){s.moveANode, s.rotateThePassword, s.recover} {
		follow()
		s.cluster.WaitHealthy()
		expectOn(s.cluster.Nodes, "SET lock taken NX", "nil")
		expectOn(s.cluster.Nodes, "PEXPIRETIME lock", "4102444800000")
	}
}

func (s *site) setUp(n *harness.Node, env string) *host {
	h := newHost(s.t, n)
	h.hasPassword = true
	h.write("/etc/tenure/password", s.password+"\n")
	h.write("/etc/tenure/env", "TENURE_ID="+n.Name+"\n"+env+"\n")
	return h
}

func (s *site) found() {
	c := s.cluster
	for _, n := range c.Nodes {
		s.hosts = append(s.hosts, s.setUp(n, "TENURE_PEERS="+n.PeersFlag()))
	}
	book := readRunbook(s.t, "Found the cluster")
	book.step(1, s.hosts...)
	book.step(2, s.hosts...)

	for _, name := range []string{"n4", "n5"} {
		n := c.Add(name, c.Nodes[0])
		h := s.setUp(n, fmt.Sprintf("TENURE_JOIN=%s,%s\nTENURE_PEER_ADVERTISE=%s", c.Nodes[0].PeerAddr, c.Nodes[1].PeerAddr, n.PeerAddr))
		h.run("systemctl enable --now tenure")
		s.hosts = append(s.hosts, h)
	}
	c.WaitHealthy()
}

func (s *site) moveANode() {
	db3 := s.hosts[2]
	db6 := s.setUp(s.cluster.Add(db3.Name), "TENURE_PEERS="+db3.PeersFlag())
	db6.names = []string{"db3:7379", db3.PeerAddr, "db6:7379", db6.PeerAddr}
	s.cluster.Forget(db3.Node)
	s.hosts[2] = db6

	book := readRunbook(s.t, "Move a node")
	book.step(1, s.hosts[0])
	book.step(2, db3)
	if err := os.Rename(db3.local("/root/tenure.tar"), db6.local("/root/tenure.tar")); err != nil {
		s.t.Fatal(err)
	}
	book.step(3, db6)
	book.step(4, db6)
	book.step(5, db6)
	waitAddresses(s.hosts[0].Node, s.cluster.Nodes)
}

func (s *site) rotateThePassword() {
	retired, old := "left by an earlier rotation", s.password
	if got := s.hosts[0].as(old, "ACL", "SETUSER", "default", ">"+retired); got != "OK" {
		s.t.Fatal(got)
	}
	s.password = "second"
	expectLogins := func(want map[string]string) {
		for _, h := range s.hosts {
			for password, answer := range want {
				if got := h.as(password, "GET", "lock"); got != answer {
					s.t.Fatalf("%s answers the password %q with %s, want %s", h, password, got, answer)
				}
			}
		}
	}

	book := readRunbook(s.t, "Rotate the password")
	if said := fail(s.t, "not the password itself", "password", "add", old, "--addr", s.hosts[1].Addr); strings.Contains(said, old) {
		s.t.Errorf("a password that was typed in place of its file is shown: %s", said)
	}
	fail(s.t, "nothing was changed", "password", "add", s.hosts[1].local("/etc/tenure/password.new"), "--addr", s.hosts[1].Addr, "--password", old)
	for _, h := range s.hosts {
		h.write("/etc/tenure/password.new", s.password+"\r\n")
	}
	book.step(1, s.hosts[1])
	expectLogins(map[string]string{old: "held", s.password: "held", "": "WRONGPASS"})
	book.step(2)
	s.cluster.UsePassword(s.password)
	book.step(3, s.hosts...)
	book.step(4, s.hosts[1])
	expectLogins(map[string]string{old: "WRONGPASS", retired: "WRONGPASS", s.password: "held"})

	// The next rotation will retire this password, as only the nodes' files have it.
	h := s.hosts[4]
	for _, next := range []string{"third", s.password} {
		h.write("/etc/tenure/password.new", next)
		for _, line := range book.steps[2] {
			h.run(line)
		}
		s.cluster.WaitFor("the reload", func() error {
			if got := h.as(s.password, "GET", "lock"); (got == "held") != (next == s.password) {
				return fmt.Errorf("with %q in its file, %s answers the password %q with %s", next, h, s.password, got)
			}
			return nil
		})
	}
}

// recover follows the loss of all three founders' disks. One of them is gone for good.
func (s *site) recover() {
	c, founders, joiners := s.cluster, s.hosts[:3], s.hosts[3:]
	joiners[1].Kill()
	joiners[0].Expect("SET latest v", "OK")
	waitReply(c, joiners[0].Node, "GET latest", "v")
	c.WaitEqualDigests()
	c.KillAll()
	for _, h := range founders {
		h.Erase()
		h.run("systemctl start tenure")
	}
	for _, h := range founders {
		waitWaiting(h.Node, "has --join-only")
	}
	gone := founders[1]
	gone.Kill()
	c.Forget(gone.Node)
	s.hosts = slices.DeleteFunc(slices.Clone(s.hosts), func(h *host) bool { return h == gone })

	book := readRunbook(s.t, "When a majority has lost its data")
	book.step(1, s.hosts...)
	ends := book.step(2, joiners...)
	if slices.Compare(s.logEnd(ends[0]), s.logEnd(ends[1])) <= 0 {
		s.t.Fatalf("the manual does not choose the node with the latest write:\n%s", ends)
	}
	survivor := joiners[0]
	others := slices.DeleteFunc(slices.Clone(s.hosts), func(h *host) bool { return h == survivor })
	expectPhrases(s.t, book.step(3, survivor)[0], "1. Make sure that every other node is stopped", "2. Start n4", "--join-only", "INCR counter")
	book.step(4, others...)
	book.step(5, survivor)
	book.step(6, others...)
	book.step(7, others[0])
	expectOn(c.Nodes, "GET latest", "v")
}

// logEnd returns the term and the entry that `tenure verify` has printed.
func (s *site) logEnd(output string) []int {
	match := regexp.MustCompile(`ends at entry (\d+) of term (\d+)`).FindStringSubmatch(output)
	if match == nil {
		s.t.Fatalf("it does not say where the log ends:\n%s", output)
	}
	entry, _ := strconv.Atoi(match[1])
	term, _ := strconv.Atoi(match[2])
	return []int{term, entry}
}
