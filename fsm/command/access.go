package command

import (
	"slices"

	"github.com/tenuredb/tenure/fsm/acl"
)

// keyNeeds returns the access that a call needs to its first key, and to the others.
type keyNeeds func(args []string) (first, others acl.Access)

func needing(first, others acl.Access) keyNeeds {
	return func([]string) (acl.Access, acl.Access) { return first, others }
}

// Unless its row says otherwise, a command needs to read its keys, and a command that may write needs
// to write them too. These are the other common needs.
var (
	metadataOnly = needing(0, 0)                 // the command learns no more than a type, a size or a presence
	writeOnly    = needing(acl.Write, acl.Write) // the command writes, and tells no value
	stores       = needing(acl.Write, acl.Read)
	copies       = needing(acl.Read, acl.Write)
	moves        = needing(acl.Read|acl.Write, acl.Write)
)

// writeOnlyUnlessGet is the keyNeeds of SET.
func writeOnlyUnlessGet(args []string) (acl.Access, acl.Access) {
	if len(args) > 3 && slices.ContainsFunc(args[3:], func(arg string) bool { return Keyword(arg) == "GET" }) {
		return acl.Read | acl.Write, 0
	}
	return acl.Write, 0
}

// Needs returns the access that a call with args needs to its first key, and to the others.
func (s *Spec) Needs(args []string) (first, others acl.Access) {
	switch {
	case s.needs != nil:
		return s.needs(args)
	case s.Is(ReadOnly):
		return acl.Read, acl.Read
	}
	return acl.Read | acl.Write, acl.Read | acl.Write
}

// groupCategories gives the category that all the commands of a group have.
var groupCategories = map[Group]string{
	GroupGeneric:      "keyspace",
	GroupString:       "string",
	GroupBitmap:       "bitmap",
	GroupHyperLogLog:  "hyperloglog",
	GroupGeo:          "geo",
	GroupHash:         "hash",
	GroupList:         "list",
	GroupSet:          "set",
	GroupSortedSet:    "sortedset",
	GroupStream:       "stream",
	GroupTransactions: "transaction",
	GroupScripting:    "scripting",
	GroupConnection:   "connection",
}

func (s *Spec) categorize() (in acl.Categories) {
	for name, holds := range map[string]bool{
		"read":      s.Is(ReadOnly) && !s.Is(Scripted),
		"pubsub":    s.Is(PubSub),
		"blocking":  s.Is(Blocking),
		"write":     s.Is(Write),
		"admin":     s.Is(Admin),
		"dangerous": s.Is(Admin),
		"fast":      s.Is(Fast),
		"slow":      !s.Is(Fast),
	} {
		if holds {
			in |= acl.Category(name)
		}
	}
	if len(s.Subcommands) == 0 && !s.outsideGroupCategory {
		in |= acl.Category(groupCategories[s.Group])
	}
	for _, name := range s.Categories {
		in |= acl.Category(name)
	}
	return in
}

// Denial returns why a user may not make the call, or nil. The calls within a transaction or a script
// are judged one by one, as they run.
func (c Call) Denial(u *acl.User) *acl.Denial {
	if u.Unrestricted() || c.Spec.Is(NoAuth) {
		return nil
	}
	for g := range c.Guard.All() {
		if denial := g.Call().Denial(u); denial != nil {
			return denial
		}
	}
	if c.Ran() {
		return nil // it passed at its rehearsal
	}
	req := acl.Request{Command: c.Spec.Name, Categories: c.Spec.ACL, EveryKey: c.Spec.everyKey}
	if len(c.Args) > 1 {
		req.FirstArg = c.Args[1]
	}
	switch {
	case c.Spec.publishes():
		req.Channels = c.Args[1:2]
	case c.Spec.Is(Subscribes):
		req.Channels, req.Patterns = c.Args[1:], c.Spec.Is(PatternChannels)
	case c.Spec.Is(ShardChannels): // COMMAND reports these channels as keys, but no key rule applies
	default:
		var counted bool
		req.FirstKey, req.OtherKeys = c.Spec.Needs(c.Args)
		// A wrong count of keys is the handler's to explain. Until then, any argument may be one.
		req.Keys, counted = c.Spec.Keys.In(c.Args)
		if !counted {
			req.Keys = c.Args[1:]
		}
	}
	return u.Check(&req)
}
