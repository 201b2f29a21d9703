package conformance

import "github.com/tenuredb/tenure/fsm/reply"

var objectGenerators = generators{
	"object|encoding": {args: (*gen).anyKey, compare: sameKind, weight: 4},
	"object|refcount": {args: (*gen).anyKey, compare: sameKind, weight: 2},
	"object|idletime": {args: (*gen).anyKey, compare: sameIdleTime, weight: 2},
	"object|freq":     {args: (*gen).anyKey, weight: 1},
	"memory|usage": {compare: sameKind, weight: 4, args: func(g *gen) {
		g.anyKey()
		g.repeat(0, 2, func() { g.add("SAMPLES"); g.integer() })
	}},
}

// sameIdleTime allows for the time that passes between the two servers' calls.
func sameIdleTime(o outcome) error {
	if o.got.Kind != o.want.Kind || max(o.got.Int-o.want.Int, o.want.Int-o.got.Int) > int64(safeDistance.Seconds()) {
		return errDiffers
	}
	return nil
}

// sameKind is for what depends on how a server stores a key. A number must be positive.
func sameKind(o outcome) error {
	if o.got.Kind != o.want.Kind || o.got.Kind == reply.KindInt && o.got.Int <= 0 {
		return errDiffers
	}
	return nil
}
