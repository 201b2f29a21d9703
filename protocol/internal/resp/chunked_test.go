package resp

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/reply"
)

func TestAChunkedReplyIsOneBulkString(t *testing.T) {
	long := strings.Repeat("x", 2*flushAt)
	chunked := reply.Chunked(reply.Chunked(reply.Bulk("a"), reply.Bulk(long)), reply.Bulk(""), reply.Bulk("z"))
	for _, resp3 := range []bool{false, true} {
		var out strings.Builder
		w := NewWriter(&out)
		w.RESP3 = resp3
		w.Reply(reply.Array(chunked, reply.Int(1)))
		if err := w.Flush(); err != nil {
			t.Fatal(err)
		}
		if out.String() != fmt.Sprintf("*2\r\n$%d\r\na%sz\r\n:1\r\n", len(long)+2, long) {
			t.Errorf("got %d bytes that begin %.30q", out.Len(), out.String())
		}
	}
}
