package resp

import (
	"io"
	"strconv"
	"sync"

	"github.com/tidwall/redcon"

	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	// flushAt is the size at which a Writer writes out its buffer without a Flush, even within
	// a reply. An MGET can name one large value a million times.
	flushAt = 64 << 10
	// maxPooledBuffer is the largest buffer that is used again after a Flush.
	maxPooledBuffer = 2 * flushAt
)

// buffers holds those that no Writer is using, so that a connection needs one only from a reply to
// the next Flush.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// A Writer renders replies and buffers them. After an error it writes nothing.
type Writer struct {
	// RESP3 selects the protocol of the replies that follow. It is RESP2 if false.
	RESP3 bool
	// Muted drops the replies that follow, except pushes.
	Muted bool
	// Errors, if not nil, counts the errors among the replies. It misses those within a muted array.
	Errors *ErrorCounts

	out      io.Writer
	buf      []byte
	borrowed *[]byte // where buf came from, and goes back to; nil while the Writer has no buffer
	err      error
}

// NewWriter returns a Writer to out, in RESP2.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// Err returns the first error of the underlying writer.
func (w *Writer) Err() error { return w.err }

// Flush passes on what is buffered, in one write.
func (w *Writer) Flush() error {
	w.spill()
	if w.borrowed != nil && cap(w.buf) <= maxPooledBuffer {
		*w.borrowed = w.buf
		buffers.Put(w.borrowed)
	}
	w.buf, w.borrowed = nil, nil
	return w.err
}

func (w *Writer) borrowBuffer() {
	if w.borrowed == nil {
		w.borrowed = buffers.Get().(*[]byte)
		w.buf = *w.borrowed
	}
}

func (w *Writer) spill() {
	if w.err == nil && len(w.buf) > 0 {
		_, w.err = w.out.Write(w.buf)
	}
	w.buf = w.buf[:0]
}

// Reply renders v. A CR or LF in a status or an error becomes a space.
func (w *Writer) Reply(v reply.Value) {
	if w.Muted && v.Kind != reply.KindPush {
		if v.IsError() {
			w.Errors.add(v.Text)
		}
		return
	}
	w.borrowBuffer()
	if v.Kind == reply.KindBulk && len(w.buf)+len(v.Text) < flushAt { // the usual reply to a read
		w.buf = redcon.AppendBulkString(w.buf, v.Text)
		return
	}
	w.render(v)
}

func (w *Writer) render(v reply.Value) {
	if w.err != nil {
		return
	}
	if v.IsError() {
		w.Errors.add(v.Text)
	}
	switch {
	case len(v.Text) > flushAt && v.Kind == reply.KindBulk, v.Kind == reply.KindChunked:
		w.renderLong(v)
		return
	case v.Kind == reply.KindPacked:
		w.buf = redcon.AppendArray(w.buf, v.PackedLen())
		for item := range v.Unpack() {
			w.render(item)
		}
	case w.RESP3:
		w.buf = appendHead3(w.buf, v)
	default:
		w.buf = appendHead2(w.buf, v)
	}
	if len(w.buf) >= flushAt {
		w.spill()
	}
	paired := w.RESP3 && v.Kind == reply.KindPairs || !w.RESP3 && v.Kind == reply.KindKeyed
	for i, item := range v.Items {
		if paired && i%2 == 0 {
			w.buf = redcon.AppendArray(w.buf, 2)
		}
		w.render(item)
	}
}

// renderLong passes a bulk string on in pieces, so that the buffer never holds a copy of it.
func (w *Writer) renderLong(v reply.Value) {
	w.buf = append(strconv.AppendInt(append(w.buf, '$'), int64(v.TextLen()), 10), "\r\n"...)
	for text := range v.Chunks() {
		for text != "" && w.err == nil {
			n := min(len(text), max(0, flushAt-len(w.buf)))
			w.buf, text = append(w.buf, text[:n]...), text[n:]
			if len(w.buf) >= flushAt {
				w.spill()
			}
		}
	}
	w.buf = append(w.buf, "\r\n"...)
}

// BeginArray renders the head of an array. The next n replies are its items.
func (w *Writer) BeginArray(n int) {
	if !w.Muted {
		w.borrowBuffer()
		w.buf = redcon.AppendArray(w.buf, n)
	}
}

// appendHead2 appends all of v but its items, in RESP2.
func appendHead2(b []byte, v reply.Value) []byte {
	switch v.Kind {
	case reply.KindNull:
		return redcon.AppendNull(b)
	case reply.KindNullArray, reply.KindNotYet:
		return redcon.AppendArray(b, -1)
	case reply.KindStatus:
		return redcon.AppendString(b, v.Text)
	case reply.KindError:
		return redcon.AppendError(b, v.Text)
	case reply.KindInt, reply.KindBool:
		return redcon.AppendInt(b, v.Int)
	case reply.KindBulk, reply.KindDouble, reply.KindVerbatim, reply.KindBigNumber:
		return redcon.AppendBulkString(b, v.Text)
	case reply.KindArray, reply.KindSet, reply.KindMap, reply.KindPairs, reply.KindPush:
		return redcon.AppendArray(b, len(v.Items))
	case reply.KindKeyed:
		return redcon.AppendArray(b, len(v.Items)/2)
	default:
		panic("resp: no encoding for reply kind " + strconv.Itoa(int(v.Kind)))
	}
}

// appendHead3 appends all of v but its items, in RESP3. Most of its types are
// those of RESP2 with another first byte.
func appendHead3(b []byte, v reply.Value) []byte {
	start := len(b)
	retype := func(b []byte, typeByte byte) []byte {
		b[start] = typeByte
		return b
	}
	switch v.Kind {
	case reply.KindNull, reply.KindNullArray, reply.KindNotYet:
		return append(b, "_\r\n"...)
	case reply.KindDouble:
		return retype(redcon.AppendString(b, v.Text), ',')
	case reply.KindBigNumber:
		return retype(redcon.AppendString(b, v.Text), '(')
	case reply.KindBool:
		if v.Int != 0 {
			return append(b, "#t\r\n"...)
		}
		return append(b, "#f\r\n"...)
	case reply.KindVerbatim:
		return retype(redcon.AppendBulkString(b, "txt:"+v.Text), '=')
	case reply.KindSet:
		return retype(redcon.AppendArray(b, len(v.Items)), '~')
	case reply.KindPush:
		return retype(redcon.AppendArray(b, len(v.Items)), '>')
	case reply.KindMap, reply.KindKeyed:
		return retype(redcon.AppendArray(b, len(v.Items)/2), '%')
	case reply.KindPairs:
		return redcon.AppendArray(b, len(v.Items)/2)
	default:
		return appendHead2(b, v)
	}
}
