package fsm_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/events"
)

// costlySubscribers has one subscriber everywhere, whose patterns use up all the steps on offer.
type costlySubscribers struct{ asked, spent int }

func (a *costlySubscribers) Reach(_ events.Message, steps int) (subscriptions, spent int) {
	a.asked++
	a.spent += steps
	return 1, steps
}

func (*costlySubscribers) Subscribers(string, bool) int { return 1 }
func (*costlySubscribers) Patterns() int                { return 1 }

func (*costlySubscribers) Channels(command.ChannelFilter, int) ([]string, bool) { return nil, false }

func TestScriptsCountSubscribersWithinLimitsAndOutsideTheLog(t *testing.T) {
	n, subscribers := newNode(t), &costlySubscribers{}
	steps := "PUBLISH,a,m;PUBLISH,a,m;PUBSUB,NUMSUB,a;PUBSUB,CHANNELS;PUBLISH,+switch-master,m"
	n.perform("SCRIPT LOAD " + steps)
	entry := n.entry(start, "PUBLISH a m", "EVALSHA "+command.ScriptSHA(steps)+" 0")
	entry, err := n.Rehearse(entry, command.Rehearsal{Runner: plainRunner{}, Subscribers: subscribers})
	if err != nil {
		t.Fatal(err)
	}
	if subscribers.asked != 2 || subscribers.spent > 256<<10 {
		t.Errorf("the rehearsal counted %d messages in %d steps", subscribers.asked, subscribers.spent)
	}
	logged := entry.Batches[0].Pipelines[0].Calls[1].Body.Calls
	if len(logged) != 2 || bytes.Contains(entry.Encode(), []byte("NUMSUB")) {
		t.Errorf("the entry holds %v", logged)
	}
	got := text(repliesOf(n.apply(entry)[0]))
	for _, want := range []string{"0 [1 1 [a 1] ", "call PUBSUB outside a script", "reserved for Sentinel's events"} {
		if !strings.Contains(got, want) {
			t.Errorf("got %s, without %s", got, want)
		}
	}
}
