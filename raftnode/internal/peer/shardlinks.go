package peer

import (
	"sync"
	"time"
)

// shardLinkIdle is how long a link to another shard is kept without a call.
const shardLinkIdle = time.Minute

type shardLinkKey struct {
	addr string
	lane Lane
}

// shardLinks are the links to the nodes of other shards. No list of members says which are still needed, so each is
// dropped when it has been idle for a while.
type shardLinks struct {
	mu    sync.Mutex
	links map[shardLinkKey]*shardLink
}

type shardLink struct {
	*link
	calls int         // that are under way
	idle  *time.Timer // restarted at the end of each
}

// use returns a link, which is kept at least until release is called.
func (s *shardLinks) use(key shardLinkKey) (l *link, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	used := s.links[key]
	if used == nil {
		used = &shardLink{link: newLink(), idle: time.AfterFunc(shardLinkIdle, func() { s.dropIfIdle(key) })}
		s.links[key] = used
	}
	used.calls++
	return used.link, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		used.calls--
		used.idle.Reset(shardLinkIdle)
	}
}

func (s *shardLinks) dropIfIdle(key shardLinkKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.links[key]
	if l == nil || l.calls > 0 {
		return
	}
	delete(s.links, key)
	if l.conn != nil {
		_ = l.conn.Close()
	}
}
