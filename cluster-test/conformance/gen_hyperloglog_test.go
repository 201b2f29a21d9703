package conformance

import (
	"slices"
	"strconv"
)

var hyperLogLogGenerators = generators{
	"pfadd": {weight: 20, args: func(g *gen) {
		g.sketchKey()
		g.repeat(0, 3, g.value)
		if g.chance(25) && !writesOtherKey(g.args) { // a sketch turns dense at about 1,700 elements
			g.repeat(100, 1200, func() { g.add(strconv.Itoa(g.IntN(20_000))) })
		}
	}},
	"pfcount": {compare: sameCountThenCache, args: func(g *gen) { g.repeat(1, 1+g.IntN(3), g.sketchKey) }},
	"pfmerge": {avoid: writesOtherKey, args: func(g *gen) { g.repeat(1, 4, g.sketchKey) }},
	// TODENSE and GETREG are left to the transcripts, as in Redis they change a key without breaking a watch.
	"pfdebug": {weight: 4, args: func(g *gen) { g.oneOf("ENCODING", "DECODE"); g.sketchKey() }},
}

var sketchKeys = []string{"p", "q", "r"}

func (g *gen) sketchKey() { g.keyAmong(sketchKeys...) }

// writesOtherKey keeps dense sketches away from the keys that LCS reads. Redis runs with Tenure's limit
// on strings, and then refuses an LCS that Tenure answers.
func writesOtherKey(args []string) bool {
	return len(args) > 1 && !slices.Contains(sketchKeys, args[1])
}

// sameCountThenCache is identical for PFCOUNT. Redis has now cached the count in the sketch, so this gives
// Tenure's sketch those eight bytes too. All later bytes must then agree, as for an imported sketch.
func sameCountThenCache(o outcome) error {
	if len(o.args) == 2 {
		cache := o.redis.do("GETRANGE", o.args[1], "8", "15")
		o.tenure.do("SETRANGE", o.args[1], "8", cache.Text)
	}
	return identical(o)
}
