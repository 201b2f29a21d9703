package simulation

import (
	"slices"
	"time"

	"github.com/tenuredb/tenure/internal/simnet"
)

var networkFaults = []fault{
	{name: "isolate", inject: func(a *attack) { a.partition(a.target) }},
	{name: "split", inject: func(a *attack) { a.partition(a.target, a.peer) }},
	{name: "bridge", inject: func(a *attack) {
		a.cut(a.target, a.peer)
		a.cut(a.peer, a.target)
	}},
	{name: "one-way-out", inject: func(a *attack) {
		for _, m := range a.others(a.target) {
			a.cut(a.target, m)
		}
	}},
	{name: "one-way-in", inject: func(a *attack) {
		for _, m := range a.others(a.target) {
			a.cut(m, a.target)
		}
	}},
	{name: "random-cuts", inject: func(a *attack) {
		for from, to := range a.links {
			if a.random.IntN(3) == 0 {
				a.cut(from, to)
			}
		}
	}},
	{name: "lose-replies", inject: loseReplies},
	{name: "reset", inject: func(a *attack) {
		for _, m := range a.others(a.target) {
			a.network.Reset(a.target.name, m.name)
		}
	}},
	{name: "firewall", inject: func(a *attack) {
		for _, m := range pick(a.random, []*machine{a.peer}, a.others(a.target)) {
			a.impair(m, a.target, simnet.Fault{Refuse: true})
			a.network.Reset(a.target.name, m.name)
		}
	}},
	{name: "delay", inject: func(a *attack) {
		slow := simnet.Fault{Delay: between(a.random, 2*time.Millisecond, 200*time.Millisecond)}
		for from, to := range a.links {
			if from == a.target || to == a.target {
				a.impair(from, to, slow)
			}
		}
	}},
	{name: "reorder", inject: func(a *attack) {
		uneven := simnet.Fault{Jitter: between(a.random, 2*time.Millisecond, 100*time.Millisecond)}
		for from, to := range a.links {
			a.impair(from, to, uneven)
		}
	}},
}

// links yields both directions between each two members.
func (a *attack) links(yield func(from, to *machine) bool) {
	for _, from := range a.members() {
		for _, to := range a.others(from) {
			if !yield(from, to) {
				return
			}
		}
	}
}

func (a *attack) impair(from, to *machine, f simnet.Fault) {
	a.atEnd(a.network.Impair(from.name, to.name, f))
}

// cut lets nothing pass from one machine to another. Half of the time, what is sent meanwhile arrives
// afterwards. Otherwise it is lost in a reset at the end, or the connections are reset and refused at once.
func (a *attack) cut(from, to *machine) {
	reset := func() { a.network.Reset(from.name, to.name) }
	f := simnet.Fault{Cut: true}
	switch a.random.IntN(4) {
	case 0:
		a.atEnd(reset)
	case 1:
		reset()
		f.Refuse = true
	}
	a.impair(from, to, f)
}

// partition cuts a group of machines off from the rest, in both directions.
func (a *attack) partition(group ...*machine) {
	a.note("  %v cut off", group)
	for from, to := range a.links {
		if slices.Contains(group, from) != slices.Contains(group, to) {
			a.cut(from, to)
		}
	}
}

// loseReplies lets the peer's requests reach the target, and drops the replies.
func loseReplies(a *attack) {
	a.atEnd(func() { a.network.Reset(a.target.name, a.peer.name) })
	a.impair(a.target, a.peer, simnet.Fault{CutReplies: true})
}
