package protocol

import "sync"

// maxRetiredOrigins is how many closed connections the audit log can still name.
const maxRetiredOrigins = 8192

// An origin is a client, as the audit log names it.
type origin struct{ addr, name string }

func newOrigin(addr, name string) origin {
	if name != "" {
		name = printable(name)
	}
	return origin{addr, name}
}

// origins finds a client by the node's number for its session. A follower may apply a script after its client
// has had the reply and left, so a closed connection is remembered for a while. It is safe for concurrent use.
type origins struct {
	mu        sync.Mutex
	bySession map[uint64]origin
	retired   []uint64 // oldest first
}

func (o *origins) add(session uint64, client origin) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.bySession == nil {
		o.bySession = map[uint64]origin{}
	}
	o.bySession[session] = client
}

// retire follows the end of a session's connection.
func (o *origins) retire(session uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.retired = append(o.retired, session)
	if len(o.retired) > maxRetiredOrigins {
		delete(o.bySession, o.retired[0])
		o.retired = o.retired[1:]
	}
}

func (o *origins) find(session uint64) origin {
	o.mu.Lock()
	defer o.mu.Unlock()
	client, ok := o.bySession[session]
	if !ok {
		return origin{addr: "unknown"}
	}
	return client
}
