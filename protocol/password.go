package protocol

import (
	"slices"
	"sync/atomic"

	"github.com/tenuredb/tenure/fsm/acl"
)

// keptPasswords is how many passwords a NodePassword remembers, with the current one.
const keptPasswords = 16

// A NodePassword is the password that a node gives to the default user. It may change while the node runs,
// which logs nobody out. One goroutine may Set it while others read it, and Set must come first.
type NodePassword struct {
	hashes atomic.Pointer[[]acl.Hash] // the newest first
}

// Set makes a password the one for all further logins.
func (p *NodePassword) Set(password string) { p.set(acl.HashOf(password)) }

func (p *NodePassword) set(hash acl.Hash) {
	hashes := []acl.Hash{hash}
	if earlier := p.hashes.Load(); earlier != nil {
		hashes = append(hashes, (*earlier)[:min(len(*earlier), keptPasswords-1)]...)
	}
	p.hashes.Store(&hashes)
}

func (p *NodePassword) current() acl.Hash { return (*p.hashes.Load())[0] }

// hasBeen reports whether a password is the current one, or an earlier one. A nil NodePassword has had none.
func (p *NodePassword) hasBeen(hash acl.Hash) bool {
	return p != nil && slices.Contains(*p.hashes.Load(), hash)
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
