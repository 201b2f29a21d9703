package feed

import (
	"encoding/base64"
	"encoding/hex"
	"iter"
	"unicode/utf8"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/number"
)

// maxCollection is the most bytes that a collection takes as the value of a feed's entry.
const maxCollection = 1 << 20

// appendLastValue adds the fields that WITHVALUES asks for. docs/expiry.md defines them.
func appendLastValue(fields []string, e Expiry) []string {
	switch {
	case e.Element != nil && e.Type.Payload() == keyspace.ScorePayload:
		return append(fields, "value", number.FormatDouble(e.Element.Score))
	case e.Element != nil:
		return append(fields, "value", e.Element.Value)
	case e.Elements == nil:
		return append(fields, "value", e.Value.String())
	}
	w := jsonWriter{}
	w.collection(e.Type, e.Elements)
	if w.metBinary {
		w = jsonWriter{base64: true}
		w.collection(e.Type, e.Elements)
	}
	fields = append(fields, "value", string(w.out))
	if w.base64 {
		fields = append(fields, "encoding", "base64")
	}
	if w.truncated || e.partial {
		fields = append(fields, "truncated", "1")
	}
	return fields
}

// A jsonWriter stands in for encoding/json, whose escapes have changed between releases of
// Go. These bytes become replicated state, and must be the same at every replay.
type jsonWriter struct {
	out       []byte
	base64    bool // every string of the user's is written so
	metBinary bool // one that is not UTF-8 was written plainly
	truncated bool
}

// collection writes as many elements as fit.
func (w *jsonWriter) collection(t keyspace.Type, elements iter.Seq[keyspace.Element]) {
	brackets := "{}"
	if t.Payload() == keyspace.NoPayload {
		brackets = "[]"
	}
	w.out = append(w.out, brackets[0])
	for e := range elements {
		before := *w
		if len(w.out) > 1 {
			w.out = append(w.out, ',')
		}
		w.element(t, e)
		if w.truncated || len(w.out) >= maxCollection {
			*w = before
			w.truncated = true
			break
		}
	}
	w.out = append(w.out, brackets[1])
}

func (w *jsonWriter) element(t keyspace.Type, e keyspace.Element) {
	switch t.Payload() {
	case keyspace.ValuePayload:
		w.pair(e.Name, e.Value)
	case keyspace.ScorePayload: // a score is a string, as JSON has no infinity
		w.text(e.Name)
		w.out = append(w.out, `:"`+number.FormatDouble(e.Score)+`"`...)
	case keyspace.FieldsPayload:
		w.out = append(w.out, `"`+e.Name+`":[`...)
		for i, text := range e.Fields {
			if i > 0 {
				w.out = append(w.out, ',')
			}
			w.text(text)
			if w.truncated {
				break
			}
		}
		w.out = append(w.out, ']')
	default:
		w.text(e.Name)
	}
}

func (w *jsonWriter) pair(name, value string) {
	w.text(name)
	w.out = append(w.out, ':')
	w.text(value)
}

func (w *jsonWriter) text(s string) {
	if len(w.out)+len(s) > maxCollection {
		w.truncated = true
		return
	}
	w.out = append(w.out, '"')
	if w.base64 {
		w.out = append(base64.StdEncoding.AppendEncode(w.out, []byte(s)), '"')
		return
	}
	w.metBinary = w.metBinary || !utf8.ValidString(s)
	for _, c := range []byte(s) {
		switch {
		case c == '"' || c == '\\':
			w.out = append(w.out, '\\', c)
		case c < ' ':
			w.out = hex.AppendEncode(append(w.out, `\u00`...), []byte{c})
		default:
			w.out = append(w.out, c)
		}
	}
	w.out = append(w.out, '"')
}
