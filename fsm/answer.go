package fsm

import (
	"fmt"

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

// AppendAnswers encodes the answers to a batch, for the node that sent it.
func AppendAnswers(b []byte, batch Batch, answers []Answer) []byte {
	var replies []reply.Value
	for i, answer := range answers {
		replies = append(replies, answer.Replies...)
		for range batch.Pipelines[i].Calls[len(answer.Replies):] {
			replies = append(replies, answer.Deferred.Marker())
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
			if deferral := command.ParseDeferral(value); deferral != command.NotDeferred {
				answers[i] = Answer{answers[i].Replies[:ran], deferral}
				break
			}
		}
	}
	return answers
}
