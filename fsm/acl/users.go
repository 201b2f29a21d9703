package acl

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// An ID stands for a user in the log. It is never used again, so the connections of a
// user who was deleted cannot pass for a later one of that name.
type ID uint64

const (
	// Anonymous is a client that has shown no password. It acts as the default user for as long as
	// that user needs no password.
	Anonymous ID = iota
	// Default is the user who cannot be deleted.
	Default
)

// DefaultName is the name of the Default user.
const DefaultName = "default"

// MaxUsers is how many users a cluster may have.
const MaxUsers = 10_000

// ErrNoAuth is the reply to a client that has not logged in, or whose user was deleted.
var ErrNoAuth = errors.New("NOAUTH Authentication required.")

// Users is all the users of a cluster at one point of the log.
type Users struct {
	byID   map[ID]*User
	byName map[string]*User
	lastID ID
	bytes  int
}

// NewUsers returns the users of a new cluster: the default user, who needs no password and may do
// everything.
func NewUsers() *Users {
	u := &User{ID: Default, Name: DefaultName, on: true, noPass: true, unrestricted: true, selectors: []Selector{
		{allCommands: true, keys: []keyRule{everyKey}, channels: []string{"*"}},
	}}
	us := &Users{byID: map[ID]*User{}, byName: map[string]*User{}}
	us.store(u)
	return us
}

// Bytes adds up the lengths of all the names and rules.
func (us *Users) Bytes() int { return us.bytes }

// Acting returns the user whose permissions a client has, or nil if there is none.
func (us *Users) Acting(id ID) *User {
	if u := us.byID[max(id, Default)]; id != Anonymous || u.IsOpen() {
		return u
	}
	return nil
}

// Changed reports whether the users differ from a new cluster's.
func (us *Users) Changed() bool {
	u := us.byID[Default]
	return us.lastID != Default || !u.IsOpen() || !u.Unrestricted()
}

// EverHadOthers reports whether any user but the default one has been created.
func (us *Users) EverHadOthers() bool { return us.lastID != Default }

// Named returns a user, or nil.
func (us *Users) Named(name string) *User { return us.byName[name] }

// Names lists the users, in order.
func (us *Users) Names() []string { return slices.Sorted(maps.Keys(us.byName)) }

func (us *Users) clone() *Users {
	return &Users{maps.Clone(us.byID), maps.Clone(us.byName), us.lastID, us.bytes}
}

// Set applies rules to a user, who is created if need be. Its error is the reply.
func (us *Users) Set(name string, rules []Rule) (*Users, error) {
	switch {
	case strings.ContainsFunc(name, isSpace):
		return nil, errors.New("ERR Usernames can't contain spaces or null characters")
	case len(name) > maxRuleBytes:
		return nil, fmt.Errorf("ERR a username may have at most %d bytes", maxRuleBytes)
	case us.byName[name] == nil && len(us.byName) >= MaxUsers:
		return nil, fmt.Errorf("ERR a cluster may have at most %d users", MaxUsers)
	}
	u := newUser(us.lastID+1, strings.Clone(name))
	if old := us.byName[name]; old != nil {
		u = old.clone()
	}
	next := us.clone()
	return next, next.put(u, rules)
}

func (us *Users) put(u *User, rules []Rule) error {
	for _, r := range rules {
		if err := r.apply(u); err != nil {
			return errInRule(r.Text, err)
		}
	}
	if u.size() > maxRules {
		return fmt.Errorf("ERR a user may have at most %d rules", maxRules)
	}
	own := &u.selectors[0]
	u.unrestricted = own.allCommands && len(own.commands) == 0 && own.allKeys() && own.allChannels()
	us.store(u)
	return nil
}

// store adds a user, in the place of any of that name.
func (us *Users) store(u *User) {
	if old := us.byName[u.Name]; old != nil {
		us.bytes -= old.bytes
	}
	u.bytes = len(u.Name)
	for _, rule := range u.Rules() {
		u.bytes += len(rule)
	}
	us.byID[u.ID], us.byName[u.Name], us.lastID = u, u, max(us.lastID, u.ID)
	us.bytes += u.bytes
}

// Delete removes users, and counts those that existed. Its error is the reply.
func (us *Users) Delete(names []string) (*Users, int, error) {
	if slices.Contains(names, DefaultName) {
		return nil, 0, errors.New("ERR The 'default' user cannot be removed")
	}
	next := us.clone()
	for _, name := range names {
		if u := next.byName[name]; u != nil {
			delete(next.byName, name)
			delete(next.byID, u.ID)
			next.bytes -= u.bytes
		}
	}
	return next, len(us.byID) - len(next.byID), nil
}

// Encode writes the users as snapshot records.
func (us *Users) Encode(w *wire.ChunkWriter) {
	w.Record(wire.AppendSize(wire.AppendUint(nil, uint64(us.lastID)), len(us.byID)))
	for _, name := range us.Names() {
		u := us.byName[name]
		rules := u.Rules()
		b := wire.AppendSize(wire.AppendString(wire.AppendUint(nil, uint64(u.ID)), name), len(rules))
		for _, rule := range rules {
			b = wire.AppendString(b, rule)
		}
		w.Record(b)
	}
}

// Decode reads what Encode wrote.
func Decode(stream *wire.ChunkReader, words Vocabulary) (*Users, error) {
	header := stream.Expect()
	us := &Users{byID: map[ID]*User{}, byName: map[string]*User{}, lastID: ID(header.Uint())}
	for r := range stream.Records(header.Size(math.MaxInt)) {
		u, args := newUser(ID(r.Uint()), strings.Clone(r.Text())), make([]string, r.Count())
		for i := range args {
			args[i] = r.Text()
		}
		rules, err := ParseRules(args, words)
		if err == nil {
			err = us.put(u, rules)
		}
		if err != nil {
			return nil, fmt.Errorf("user %.64q: %w", u.Name, err)
		}
	}
	if err := stream.Err(); err != nil {
		return nil, err
	}
	u := us.byID[Default]
	if u == nil || u != us.byName[DefaultName] || len(us.byID) != len(us.byName) {
		return nil, errors.New("the users' names and numbers do not match")
	}
	return us, nil
}
