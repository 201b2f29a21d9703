package wire

import (
	"reflect"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/raftnode/internal/clock"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// Gob drops a field that the other end knows by another name, and reports no error.
func TestNoFieldChangesItsName(t *testing.T) {
	for message, fields := range map[reflect.Type]string{
		reflect.TypeFor[Report]():        "Version Clock Applied Leads Ready Unfit Contact Self Members LowDisk OutOfSpace WriteTime Settings HoldVersion",
		reflect.TypeFor[clock.Reading](): "Wall Time Known Era Term Leading",
		reflect.TypeFor[peer.Endpoint](): "ID Addr Pinned",
		reflect.TypeFor[Contact]():       "Clients Sentinel",
		reflect.TypeFor[MemberStats]():   "Applied Keys Overdue Bytes",
		reflect.TypeFor[Suspicion]():     "Term LastIndex LastTerm",
		reflect.TypeFor[TermAck]():       "From Term",
		reflect.TypeFor[ReadIndex]():     "Term Index At",
		reflect.TypeFor[fsm.Moment]():    "Time Era",
		reflect.TypeFor[ReadRequest]():   "Ticket Batch",
		reflect.TypeFor[WriteResult]():   "Fate Reason TooLarge Index Replies",
		reflect.TypeFor[ChangeRequest](): "Admit Remove Lead",
	} {
		for name := range strings.FieldsSeq(fields) {
			if _, found := message.FieldByName(name); !found {
				t.Errorf("%v has lost its field %s", message, name)
			}
		}
	}
}
