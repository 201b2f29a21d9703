package protocol

import (
	"crypto/subtle"
	"sync/atomic"

	"github.com/tenuredb/tenure/fsm/acl"
)

// A NodePassword is the password that a node gives to the default user. It may change while the node runs,
// which logs nobody out. One goroutine may Set it while others read it, and Set must come first.
type NodePassword struct {
	hash atomic.Pointer[acl.Hash]
}

// Set makes a password the one for all further logins.
func (p *NodePassword) Set(password string) { p.set(acl.HashOf(password)) }

func (p *NodePassword) set(hash acl.Hash) { p.hash.Store(&hash) }

func (p *NodePassword) current() acl.Hash { return *p.hash.Load() }

// is reports whether a password is the current one. A nil NodePassword has none.
func (p *NodePassword) is(hash acl.Hash) bool {
	return p != nil && subtle.ConstantTimeCompare(p.hash.Load()[:], hash[:]) == 1
}

// nodePassword returns nil if the node has none.
func (cfg Config) nodePassword() *NodePassword {
	if cfg.Password == nil {
		return cfg.ChangingPassword
	}
	fixed := new(NodePassword)
	fixed.set(*cfg.Password)
	return fixed
}
