package conformance

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
)

// A generator makes calls of one command, and judges their replies.
type generator struct {
	// args appends what follows the name.
	args func(*gen)
	// compare judges two replies that are not errors. If nil, they must be identical.
	compare comparison
	// avoid, if set, rejects a call that must not be sent, such as one that Redis
	// would answer without end. It sees the call after any damage, name first.
	avoid func(args []string) bool
	// otherEvents, if set, spots a call whose events rightly differ from Redis's.
	otherEvents func(args []string) bool
	// weight is how often the command is picked. If 0, it is 10.
	weight int
}

// generators maps the names of commands, in lower case, to their generators.
type generators map[string]generator

func allGenerators() generators {
	all := generators{
		"select": {weight: 3, args: (*gen).database},
		"time":   {weight: 1, compare: sameTime},
	}
	for _, family := range []generators{
		stringGenerators, bitGenerators, hyperLogLogGenerators, keyGenerators, sortGenerators, dumpGenerators, objectGenerators,
		hashGenerators, listGenerators, setGenerators, sortedSetGenerators, geoGenerators, streamGenerators,
		scriptGenerators, functionGenerators,
	} {
		maps.Copy(all, family)
	}
	for _, spec := range dataSpecs() {
		if _, ok := all[spec.Name]; !ok {
			all[spec.Name] = generator{args: exampleArgs(spec)}
		}
	}
	return all
}

// dataSpecs returns the commands and subcommands that touch data, and that Redis has too.
func dataSpecs() (specs []*command.Spec) {
	for _, parent := range command.All() {
		for _, spec := range append([]*command.Spec{parent}, parent.Subcommands...) {
			if spec.TouchesData() && !spec.Is(command.TenureOnly) && !spec.Is(command.OnShards) {
				specs = append(specs, spec)
			}
		}
	}
	return specs
}

// exampleArgs serves a command that has no generator of its own. It fills in the command's
// fsmtest.Example, so it never tries the optional arguments.
func exampleArgs(spec *command.Spec) func(*gen) {
	placeholders := map[string]func(*gen){
		"S": (*gen).key, "H": (*gen).hashKey, "L": listKey, "T": setKey, "Z": zsetKey, "X": streamKey,
		"K": (*gen).anyKey, "D": (*gen).anyKey, "V": (*gen).value, "M": setMember,
		"I": func(g *gen) { g.add("1-1") },
	}
	if spec.Group == "hash" {
		placeholders["M"] = (*gen).field
	}
	nameWords := len(strings.Split(spec.Name, "|"))
	words := strings.Fields(fsmtest.Fill(fsmtest.Example(spec), nil))[nameWords:]
	return func(g *gen) {
		for _, word := range words {
			if add, ok := placeholders[word]; ok {
				add(g)
			} else {
				g.add(word)
			}
		}
	}
}

func TestExampleArgsFitEveryCommand(t *testing.T) {
	for _, spec := range dataSpecs() {
		g := &gen{Rand: rand.New(rand.NewPCG(1, 1)), args: strings.Split(spec.Name, "|")}
		exampleArgs(spec)(g)
		if count := len(g.args); count != spec.Arity && (spec.Arity > 0 || count < -spec.Arity) {
			t.Errorf("%q does not fit the arity %d", g.args, spec.Arity)
		}
	}
}

// farFuture is the year 2100, in Unix seconds.
const farFuture = 4_102_444_800

// commonDeadline, in Unix milliseconds, is so frequent that GT and LT meet an equal one.
const commonDeadline = (farFuture + 2000) * 1000

// A gen builds one call. Its methods append arguments, unless they return something.
// They draw from small pools, so that calls meet each other's keys and deadlines.
type gen struct {
	*rand.Rand
	args []string
	// timed is set once the call has a time that counts from now.
	timed bool
	// shortLived makes most times a few milliseconds away.
	shortLived bool
	// turn counts the calls of the round so far, for arguments that must rise.
	turn int
}

// chance is true that many times in a hundred.
func (g *gen) chance(percent int) bool { return g.IntN(100) < percent }

// pick returns one of the choices.
func (g *gen) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// between returns a number from least to most.
func (g *gen) between(least, most int) int { return least + g.IntN(most-least+1) }

func (g *gen) add(args ...string)      { g.args = append(g.args, args...) }
func (g *gen) oneOf(choices ...string) { g.add(g.pick(choices...)) }
func (g *gen) number(least, most int)  { g.add(strconv.Itoa(g.between(least, most))) }

// maybe appends one of the choices, half of the time.
func (g *gen) maybe(choices ...string) {
	if g.chance(50) {
		g.oneOf(choices...)
	}
}

// repeat runs each from least to most times.
func (g *gen) repeat(least, most int, each func()) {
	for range g.between(least, most) {
		each()
	}
}

// counted is like repeat, but first appends the number of times.
func (g *gen) counted(least, most int, each func()) {
	n := g.between(least, most)
	g.add(strconv.Itoa(n))
	g.repeat(n, n, each)
}

// options runs each part with a chance of 40 in 100, in a random order.
func (g *gen) options(parts ...func()) {
	for _, i := range g.Perm(len(parts)) {
		if g.chance(40) {
			parts[i]()
		}
	}
}

// key appends a key that mostly holds a string, and hashKey one that mostly holds a hash.
func (g *gen) key()     { g.keyAmong("a", "b", "c") }
func (g *gen) hashKey() { g.keyAmong("h", "i") }
func (g *gen) anyKey() {
	g.oneOf("a", "b", "c", "h", "i", "a", "h", "l", "s", "z", "", "k\x00\r\n\xff")
}

func (g *gen) keyAmong(usual ...string) {
	if g.chance(88) {
		g.oneOf(usual...)
	} else {
		g.anyKey()
	}
}

func (g *gen) field()    { g.oneOf("f", "g", "n", "f", "g", "n", "10", "", "z\x00z") }
func (g *gen) database() { g.oneOf("0", "0", "0", "1", "15") }

func (g *gen) pattern() {
	g.oneOf("*", "*", "?", "[a-f]", "[^a]*", "[hg]", "k*", "*\x00*", `\a`, "[", "[c-a]", "", "**?", `*\`, "1?")
}

// value appends text, which is often a number.
func (g *gen) value() {
	switch g.IntN(4) {
	case 0:
		g.integer()
	case 1:
		g.float()
	default:
		g.oneOf("v", "w", "v", "", "two words", "\x00\r\n\xff", "héllo", strings.Repeat("long ", 14))
	}
}

func (g *gen) integer() {
	if g.chance(85) {
		g.number(-5, 12)
	} else {
		g.oneOf("9223372036854775807", "9223372036854775806", "-9223372036854775808", "-9223372036854775807", "4294967296")
	}
}

func (g *gen) float() {
	g.oneOf("1.5", "-0.25", "1.1", "2.2", "3", "1e3", "-0", "5.0e-1", ".5", "1000000.125")
}

// time appends a time in the unit of the option EX, PX, EXAT or PXAT. Most are far
// ahead; some are past, or at the limits.
func (g *gen) time(unit string) {
	g.timed = g.timed || !strings.HasSuffix(unit, "AT")
	if g.chance(15) {
		g.oneOf("0", "-1", "1", "281474976710655", "281474976710656", "70368744177663", "70368744177664",
			"9223372036854775", "9223372036854776", "9223372036854775807", "-9223372036854775808")
		return
	}
	if g.shortLived && g.chance(70) {
		g.soon(unit)
		return
	}
	ms := 1_000_000*int64(g.between(1, 4)) + []int64{0, 0, 1, 499, 500}[g.IntN(5)]
	if strings.HasSuffix(unit, "AT") {
		if ms += farFuture * 1000; g.chance(60) {
			ms = commonDeadline
		}
	}
	if strings.HasPrefix(unit, "EX") {
		ms /= 1000
	}
	g.add(strconv.FormatInt(ms, 10))
}

// soon appends a time that is up to 20 ms away, or the least that the unit allows.
func (g *gen) soon(unit string) {
	ms := int64(g.between(1, 20))
	if strings.HasSuffix(unit, "AT") {
		ms += time.Now().UnixMilli()
	}
	if strings.HasPrefix(unit, "EX") {
		ms = ms/1000 + 1
	}
	g.add(strconv.FormatInt(ms, 10))
}

// expiry appends EX, PX, EXAT or PXAT, and a time.
func (g *gen) expiry() {
	unit := g.pick("EX", "PX", "EXAT", "PXAT")
	g.add(unit)
	g.time(unit)
}

// damage drops, repeats, swaps or corrupts an argument, or adds one.
func (g *gen) damage() {
	if len(g.args) == 1 || g.chance(10) {
		g.add(g.junk())
		return
	}
	i, j := g.between(1, len(g.args)-1), g.between(1, len(g.args)-1)
	switch g.IntN(7) {
	case 0:
		g.args = slices.Delete(g.args, i, i+1)
	case 1:
		g.args = slices.Insert(g.args, j, g.args[i])
	case 2:
		g.add(g.args[i:min(i+2, len(g.args))]...)
	case 3:
		g.args[i], g.args[j] = g.args[j], g.args[i]
	case 4:
		g.args[i] = strings.ToLower(g.args[i])
	default:
		g.args[i] = g.junk()
	}
}

func (g *gen) junk() string {
	return g.pick("", "x", " 1", "1 ", "+1", "01", "-0", "0", "-1", "2", "1.5", "0x10", "nan", "inf", "1\x00", "a\r\nb",
		"2147483648", "9223372036854775807", "9223372036854775808", "-9223372036854775808",
		"NX", "XX", "GT", "LT", "EX", "PXAT", "KEEPTTL", "PERSIST", "GET", "FIELDS", "COUNT")
}
