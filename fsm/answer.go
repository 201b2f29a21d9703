package fsm

import (
	"fmt"
	"slices"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// An Answer is what one log entry did with one pipeline.
type Answer struct {
	// Replies answers the calls that ran, which are the first of the pipeline.
	Replies []reply.Value
	// Deferred says why the rest did not run. Their node must send them again.
	Deferred command.Deferral
}

// AppendAnswers encodes the answers to a batch, for the node that sent it. Each call gets its
// reply, or a deferral marker.
func AppendAnswers(b []byte, batch Batch, answers []Answer) []byte {
	replies := make([]reply.Value, 0, batch.calls())
	for i, answer := range answers {
		replies = append(replies, answer.Replies...)
		for range batch.Pipelines[i].Calls[len(answer.Replies):] {
			replies = append(replies, deferralMarker(answer.Deferred))
		}
	}
	return reply.Append(b, replies)
}

// DecodeAnswers reverses AppendAnswers.
func DecodeAnswers(data []byte, batch Batch) ([]Answer, error) {
	replies, err := reply.Decode(data)
	if err != nil {
		return nil, err
	}
	if calls := batch.calls(); len(replies) != calls {
		return nil, fmt.Errorf("%d replies to a batch of %d calls", len(replies), calls)
	}
	return splitReplies(batch, replies), nil
}

func (b Batch) calls() (count int) {
	for _, p := range b.Pipelines {
		count += len(p.Calls)
	}
	return count
}

// splitReplies gives each pipeline of a batch its share of the replies.
func splitReplies(batch Batch, replies []reply.Value) []Answer {
	answers := make([]Answer, len(batch.Pipelines))
	for i, p := range batch.Pipelines {
		answers[i].Replies, replies = replies[:len(p.Calls):len(p.Calls)], replies[len(p.Calls):]
		for ran, value := range answers[i].Replies {
			if deferral := parseDeferralMarker(value); deferral != command.NotDeferred {
				answers[i] = Answer{answers[i].Replies[:ran], deferral}
				break
			}
		}
	}
	return answers
}

// deferralMarker returns what encodes a deferral in the place of a reply, in the log and between
// nodes. It is a push, with which no command or script can answer, and its length tells the reason.
func deferralMarker(d command.Deferral) reply.Value {
	return reply.Push(slices.Repeat([]reply.Value{reply.Null()}, int(d-command.UntilNextEntry))...)
}

// parseDeferralMarker reverses deferralMarker. For a true reply it returns NotDeferred.
func parseDeferralMarker(v reply.Value) command.Deferral {
	if v.Kind != reply.KindPush {
		return command.NotDeferred
	}
	return command.Deferral(min(int(command.UntilNextEntry)+len(v.Items), int(command.UntilMoved)))
}
