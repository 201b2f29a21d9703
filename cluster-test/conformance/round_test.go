package conformance

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
)

const (
	// clockOffset bounds the distance of a cluster's clock from the wall clock.
	clockOffset = 250 * time.Millisecond
	// longestBlock is the timeout, in milliseconds, that a call may wait out.
	longestBlock = 20
)

// A round is a run of calls that begins with empty servers and new connections.
type round struct {
	generators    generators
	deck          []string
	served        map[string]bool // the commands that have had a reply other than an error
	rng           *rand.Rand
	protocol      protocol
	inProcess     bool // Tenure is a bare state machine
	tenure, redis side
	scout         *scout
	turn          int
}

func (r *round) run() error {
	for _, args := range append([][]string{
		{"FLUSHALL"},
		{"SCRIPT", "FLUSH"},
		{"FUNCTION", "FLUSH"},
		{"CONFIG", "SET", command.EventsSetting, r.eventLetters()},
		{"CONFIG", "GET", command.EventsSetting},
		{"FUNCTION", "LOAD", readersLibrary},
	}, busyStream...) {
		if err := r.both(args...); err != nil {
			return err
		}
	}
	for r.turn = range roundLength {
		step := r.anyCall
		if r.rng.IntN(25) == 0 {
			step = r.transaction
		}
		if err := step(); err != nil {
			return err
		}
	}
	return r.compareAll()
}

// eventLetters mostly turns every event on.
func (r *round) eventLetters() string {
	g := &gen{Rand: r.rng}
	if g.chance(75) {
		return "AnocKESTIV"
	}
	for letter := range strings.SplitSeq("g$lshzxetdanocKESTIV", "") {
		g.maybe(letter)
	}
	return strings.Join(g.args, "")
}

func (r *round) generate() (name string, g *gen) {
	name = r.deck[r.rng.IntN(len(r.deck))]
	g = &gen{Rand: r.rng, turn: r.turn, args: strings.Split(strings.ToUpper(name), "|")}
	if add := r.generators[name].args; add != nil {
		add(g)
	}
	return name, g
}

func (r *round) anyCall() error {
	name, g := r.generate()
	for g.chance(25) {
		g.damage()
	}
	generator := r.generators[name]
	if generator.avoid != nil && generator.avoid(g.args) {
		return nil
	}
	mayWait := false
	if call, err := command.Parse(g.args); err == nil && (call.Spec.Is(command.Write) || call.MayWait()) {
		answer, nearsDeadline := r.scout.try(call)
		if nearsDeadline {
			return nil
		}
		if _, foundNothing := call.Retry(answer); foundNothing && call.MayWait() {
			timeout := call.Waits(0).Timeout
			mayWait = r.inProcess || timeout == 0 || timeout > longestBlock
		}
	}
	way := bare
	switch n := g.IntN(4); {
	case n == 0:
		// A comparison knows the shapes of the connection's protocol, and no mixture.
		version := r.protocol
		if generator.compare == nil {
			version = protocol(g.between(2, 3))
		}
		way = inScript(g.pick("call", "pcall"), version)
	case n == 1 || mayWait:
		way = inMulti
	}
	if err := r.call(name, g.args, way); err != nil {
		return fmt.Errorf("%s, %s: %w", showCommand(g.args), way.name, err)
	}
	return nil
}

// call compares all that comes of one call: reply, events, broken watches and data.
func (r *round) call(name string, args []string, way wrapping) error {
	var keys []string
	call, err := command.Parse(args)
	logged := err == nil && call.IsLogged()
	if logged {
		keys, _ = call.Spec.Keys.In(args)
	}
	watched := logged && r.rng.IntN(2) == 0
	if watched {
		if err := r.watch(keys); err != nil {
			return err
		}
	}
	r.dropEvents()
	o := r.send(way, args)
	o.inProcess = r.inProcess
	r.scout.mend(o)
	// A comparison may write, so these two are settled before it. Its error says more.
	generator := r.generators[name]
	aside := r.compareEvents()
	if generator.otherEvents != nil && generator.otherEvents(args) {
		aside = nil
	}
	if watched && aside == nil {
		aside = r.compareWatches()
	}
	if err := cmp.Or(o.judge(generator.compare), aside); err != nil {
		return err
	}
	r.served[name] = r.served[name] || !o.got.IsError()
	for _, key := range keys {
		if err := r.compareKey(key, o.window); err != nil {
			return err
		}
	}
	return nil
}

func (r *round) dropEvents() {
	r.tenure.heard()
	r.redis.heard()
}

// compareEvents compares the messages since dropEvents.
func (r *round) compareEvents() error {
	got, want := show(r.tenure.heard()), show(r.redis.heard())
	if got != want {
		return fmt.Errorf("the events differ:\nTenure: %.3000s\n Redis: %.3000s", got, want)
	}
	return nil
}

// send sends a call to both servers.
func (r *round) send(way wrapping, args []string) outcome {
	o := outcome{args: args, protocol: r.protocol, scripted: way.scripted, tenure: r.tenure.main, redis: r.redis.main}
	start := time.Now()
	o.got, o.want = way.send(o.tenure, args), way.send(o.redis, args)
	o.window = time.Since(start) + clockOffset
	return o
}

func (r *round) ask(args ...string) outcome { return r.send(bare, args) }

func (r *round) both(args ...string) error { return r.ask(args...).judge(identical) }

func (o outcome) judge(compare comparison) error {
	if compare == nil || o.got.IsError() || o.want.IsError() {
		compare = identical
	}
	if err := compare(o); err != nil {
		return fmt.Errorf("%w:\n> %s\nTenure: %.2000s\n Redis: %.2000s", err, showCommand(o.args), show(o.got), show(o.want))
	}
	return nil
}
