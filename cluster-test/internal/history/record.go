package history

import (
	"fmt"
	"time"

	"github.com/tenuredb/tenure/fsm/reply"
)

// An Outcome is what a client learned about its op.
type Outcome string

// The outcomes.
const (
	Done      Outcome = "done"
	Refused   Outcome = "refused"   // CLUSTERDOWN, LOADING or MOVED: it was not applied
	Uncertain Outcome = "uncertain" // UNCERTAIN: it may have been
	Lost      Outcome = "lost"      // the connection broke first: it may have been, or may yet be
)

// OutcomeOf returns what a reply says about its command. An ordinary error, such as WRONGTYPE, is Done.
func OutcomeOf(v reply.Value) Outcome {
	switch v.Code() {
	case reply.ClusterDown, "LOADING", reply.Moved:
		return Refused
	case reply.Uncertain:
		return Uncertain
	default:
		return Done
	}
}

// A Record is one op as its client saw it.
type Record struct {
	Op           Op
	Call, Return time.Time
	Outcome      Outcome
	Result       int64 // if Done
}

// Answer completes the record with the server's reply. It fails on a reply that the
// op should never get.
func (r *Record) Answer(v reply.Value) error {
	outcome := OutcomeOf(v)
	if outcome == Done {
		result, err := r.Op.result(v)
		if err != nil {
			return fmt.Errorf("%s: %w", r.Op, err)
		}
		r.Result = result
	}
	r.Outcome = outcome
	return nil
}

// A Client is the records of one client, in the order sent. After an op is Lost, the
// next is on a new connection.
type Client []Record

// A Note marks a stretch of time, such as a fault, in the picture of a history.
type Note struct {
	Text       string
	Start, End time.Time
}
