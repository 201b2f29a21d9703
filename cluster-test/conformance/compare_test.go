package conformance

import (
	"errors"
	"fmt"
	"time"

	"github.com/tenuredb/tenure/fsm/reply"
)

// An outcome is what one call brought from both servers.
type outcome struct {
	args      []string    // the call, name first
	got, want reply.Value // from Tenure, and from Redis
	protocol  protocol
	// window bounds the difference between the moments at which the two ran the call.
	window time.Duration
	// inProcess is set if the reply comes from a state machine without a node.
	inProcess bool
	// scripted is set if the reply has been through Lua, which keeps no order in a map.
	scripted bool
	// The sessions serve further questions, such as whether a random pick exists.
	tenure, redis session
}

// A comparison returns an error if Tenure's reply is wrong.
type comparison func(outcome) error

var errDiffers = errors.New("the replies differ")

// identical wants the same types and the same bytes.
func identical(o outcome) error {
	if show(o.got) != show(o.want) {
		return errDiffers
	}
	return nil
}

// anyOrder wants the same items.
func anyOrder(o outcome) error {
	o.got, o.want = sorted(o.got, 1), sorted(o.want, 1)
	return identical(o)
}

// anyPairOrder wants the same pairs, of a map or of a flat array.
func anyPairOrder(o outcome) error {
	o.got, o.want = sorted(o.got, 2), sorted(o.want, 2)
	return identical(o)
}

// remaining wants readings of the time left that agree to within the window.
func remaining(unit time.Duration) comparison {
	return func(o outcome) error {
		if !near(o.got, o.want, int64(o.window/unit)+1) {
			return errDiffers
		}
		return nil
	}
}

// sameTime wants readings of TIME that agree to within the window.
func sameTime(o outcome) error {
	micros := func(v reply.Value) reply.Value {
		var seconds, fraction int64
		if _, err := fmt.Sscanf(show(v), `["%d" "%d"]`, &seconds, &fraction); err != nil || fraction >= 1e6 {
			return v
		}
		return reply.Int(seconds*1e6 + fraction)
	}
	if !near(micros(o.got), micros(o.want), o.window.Microseconds()) {
		return errDiffers
	}
	return nil
}

// near reports whether two replies are identical, but for positive numbers up to slack apart.
func near(got, want reply.Value, slack int64) bool {
	if got.Kind != want.Kind || got.Text != want.Text || len(got.Items) != len(want.Items) {
		return false
	}
	for i := range got.Items {
		if !near(got.Items[i], want.Items[i], slack) {
			return false
		}
	}
	return got.Int == want.Int || got.Int > 0 && want.Int > 0 && max(got.Int-want.Int, want.Int-got.Int) <= slack
}
