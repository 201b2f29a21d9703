package sharding

import (
	"context"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/notify"
)

// holdableSteps are those before which a test can stop a move, in order to inject a fault just there.
var holdableSteps = []string{"open", "load", "freeze", "prepare", "release", "take", "finish"}

// A hold stops this node's mover before a step.
type hold struct {
	before  notify.Value[string]
	reached notify.Value[string]
}

// await waits while the hold is before that step. It reports false if ctx ends first.
func (h *hold) await(ctx context.Context, step string) bool {
	if h.before.Load() != step {
		return true
	}
	h.reached.Store(step)
	defer h.reached.Store("")
	_, err := h.before.Await(ctx, func(before string) bool { return before != step })
	return err == nil
}

// HoldBefore stops this node before a step of any move that it drives, for DEBUG HOLD-MOVE. With "" it goes on. A hold does not
// keep slots frozen for longer than a failure would.
func (o *Operator) HoldBefore(step string) error {
	step = strings.ToLower(step)
	if step != "" && !slices.Contains(holdableSteps, step) {
		return reply.Generic.Errorf("the step must be one of %s", strings.Join(holdableSteps, ", "))
	}
	o.hold.before.Store(step)
	return nil
}

// Held returns the step before which this node has stopped, or "".
func (o *Operator) Held() string { return o.hold.reached.Load() }
