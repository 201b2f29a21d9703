package conformance

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
)

var bitGenerators = generators{
	"getbit":   {avoid: namesTheLimit, args: func(g *gen) { g.key(); g.bitOffset() }},
	"setbit":   {weight: 15, avoid: namesTheLimit, args: func(g *gen) { g.key(); g.bitOffset(); g.oneOf("0", "1", "1") }},
	"bitcount": {args: func(g *gen) { g.key(); g.repeat(0, 1, g.bitRange) }},
	"bitpos": {weight: 15, args: func(g *gen) {
		g.key()
		g.oneOf("0", "1")
		if g.chance(50) {
			g.bitRange()
		} else {
			g.repeat(0, 1, g.integer)
		}
	}},
	"bitop": {weight: 15, args: func(g *gen) {
		g.oneOf("AND", "OR", "XOR", "NOT", "NOT", "DIFF", "DIFF1", "ANDOR", "ONE")
		g.key()
		g.repeat(1, 1+g.IntN(7), g.key)
	}},
	"bitfield_ro": {weight: 5, avoid: namesTheLimit, args: func(g *gen) { g.key(); g.repeat(0, 3, func() { g.bitfieldStep("GET") }) }},
	"bitfield": {
		weight: 25,
		avoid: func(args []string) bool {
			return namesTheLimit(args) || writesFar(args) || mayOnlyGrow(args) || saturatesWrongly(args)
		},
		args: func(g *gen) {
			g.key()
			g.repeat(0, 5, func() { g.bitfieldStep(g.pick("GET", "SET", "INCRBY", "INCRBY")) })
		},
	},
}

// bitOffset appends an offset within a short string, or near the end of a long string's first chunk.
func (g *gen) bitOffset() {
	switch g.IntN(20) {
	case 0:
		g.oneOf("-1", "4294967296")
	case 1:
		g.number(16_300, 16_400)
	default:
		g.number(0, 80)
	}
}

func (g *gen) bitRange() {
	unit := g.pick("", "BYTE", "BIT", "BIT")
	g.repeat(2, 2, func() {
		if unit == "BIT" && g.chance(80) {
			g.number(-50, 90)
		} else {
			g.integer()
		}
	})
	g.add(strings.Fields(unit)...)
}

func (g *gen) bitfieldStep(action string) {
	if g.chance(40) {
		g.add("OVERFLOW", g.pick("WRAP", "SAT", "SAT", "FAIL"))
	}
	g.add(action, g.pick("i", "u")+g.pick("1", "3", "8", "63", "64", strconv.Itoa(g.between(1, 63))))
	if g.chance(25) {
		g.add("#" + strconv.Itoa(g.between(0, 4)))
	} else {
		g.bitOffset()
	}
	switch {
	case action == "GET":
	case g.chance(50):
		g.integer()
	default:
		g.add(strconv.FormatInt(int64(g.Uint64())>>g.IntN(64), 10))
	}
}

// namesTheLimit spots an offset for which Tenure's error is longer than Redis's. A transcript covers those.
func namesTheLimit(args []string) bool {
	for i := 2; i < len(args); i++ {
		offset, _ := command.ParseInt(args[i])
		isOffset := i == 2 || slices.Contains([]string{"GET", "SET", "INCRBY"}, command.Keyword(args[i-2]))
		if isOffset && offset/8 >= int64(command.DefaultLimits().String) && offset < 1<<32 {
			return true
		}
	}
	return false
}

// writesFar spots an offset that would make a string of megabytes, which is slow to compare.
func writesFar(args []string) bool {
	for i := 4; i < len(args); i++ {
		offset, _ := command.ParseInt(args[i])
		if offset > 16_400 && slices.Contains([]string{"SET", "INCRBY"}, command.Keyword(args[i-2])) {
			return true
		}
	}
	return false
}

// mayOnlyGrow spots a BITFIELD whose writes may all fail. Redis then grows the string, and tells nobody.
func mayOnlyGrow(args []string) bool {
	for _, arg := range args {
		switch command.Keyword(arg) {
		case "FAIL":
			return true
		case "SET", "INCRBY":
			return false
		}
	}
	return false
}

// saturatesWrongly spots a SET of a signed field to a value so low that Redis's test for an overflow overflows.
func saturatesWrongly(args []string) bool {
	saturates := slices.ContainsFunc(args, func(arg string) bool { return command.Keyword(arg) == "SAT" })
	for i := 3; i < len(args) && saturates; i++ {
		width, signed := strings.CutPrefix(args[i-2], "i")
		bits, _ := command.ParseInt(width)
		value, _ := command.ParseInt(args[i])
		if command.Keyword(args[i-3]) == "SET" && signed && 0 < bits && bits < 64 && value < math.MinInt64+1<<(bits-1) {
			return true
		}
	}
	return false
}
