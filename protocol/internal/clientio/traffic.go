package clientio

import "sync/atomic"

// Traffic counts what has passed over one connection, or over several. Bytes are those of the
// protocol, without what TLS adds.
type Traffic struct {
	BytesIn, BytesOut int64
	Reads, Writes     int64 // that moved any bytes
	Commands          int64 // answered
}

// Plus returns the sum of t and u.
func (t Traffic) Plus(u Traffic) Traffic {
	return Traffic{t.BytesIn + u.BytesIn, t.BytesOut + u.BytesOut, t.Reads + u.Reads, t.Writes + u.Writes, t.Commands + u.Commands}
}

// Minus returns what t has counted since it was u.
func (t Traffic) Minus(u Traffic) Traffic {
	return Traffic{t.BytesIn - u.BytesIn, t.BytesOut - u.BytesOut, t.Reads - u.Reads, t.Writes - u.Writes, t.Commands - u.Commands}
}

// counters are the parts of a socket's Traffic that its outbox does not count. Each connection has
// its own, because processors would contend for shared ones.
type counters struct {
	bytesIn, reads, commands atomic.Int64
}

// countRead counts the result of a read, and passes it on.
func (c *counters) countRead(input string, err error) (string, error) {
	if input != "" {
		c.bytesIn.Add(int64(len(input)))
		c.reads.Add(1)
	}
	return input, err
}

// Traffic returns what has passed over the connection so far.
func (s *Socket) Traffic() Traffic {
	bytesOut, writes := s.outbox.Sent()
	return Traffic{s.counters.bytesIn.Load(), bytesOut, s.counters.reads.Load(), writes, s.counters.commands.Load()}
}
