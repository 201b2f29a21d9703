package resptest

import (
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/fsm/reply"
)

// Format writes a reply on one line and without its types: OK, 11, nil, [1 -2].
func Format(v reply.Value) string {
	switch v.Kind {
	case reply.KindNull, reply.KindNullArray:
		return "nil"
	case reply.KindInt, reply.KindBool:
		return strconv.FormatInt(v.Int, 10)
	case reply.KindArray, reply.KindSet, reply.KindMap, reply.KindPairs, reply.KindPush:
		items := make([]string, len(v.Items))
		for i, item := range v.Items {
			items[i] = Format(item)
		}
		return "[" + strings.Join(items, " ") + "]"
	default:
		return v.Text
	}
}
