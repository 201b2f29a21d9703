package rdbload

import "github.com/tenuredb/tenure/fsm/rdb"

// A valueWriter is the [rdb.Visitor] that turns one value after another into commands.
type valueWriter struct {
	out *output
	*collectionWriter
	*streamWriter
}

func newValueWriter(out *output) *valueWriter {
	return &valueWriter{out, &collectionWriter{out: out}, &streamWriter{out: out}}
}

// write reads the value of the current key from a file, and sends its commands.
func (w *valueWriter) write(file *rdb.File) {
	if w.out.key.Kind != rdb.KindStream {
		w.out.refuse(file.Value(w))
		if file.Err() == nil {
			w.finishCollection()
		}
		return
	}
	w.beginStream()
	payload, declined := file.ValueAndPayload(w, min(pageBytes, w.out.Limits.String))
	w.out.refuse(declined)
	if file.Err() == nil {
		w.finishStream(payload)
	}
}

func (w *valueWriter) Text(text string) error {
	out, key := w.out, &w.out.key
	key.Elements, key.Bytes = 1, int64(len(text))
	if key.Deadline == 0 {
		out.send(out.command("SET", key.Name, text))
	} else {
		out.send(out.command("SET", key.Name, text, "PXAT", decimal(key.Deadline)))
	}
	return out.err
}
