package acl

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"slices"
	"strings"
)

// A Hash is all that is kept of a password: its SHA-256, as in Redis.
type Hash [sha256.Size]byte

// HashOf returns the hash of a password.
func HashOf(password string) Hash { return sha256.Sum256([]byte(password)) }

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// A User is a name, its passwords and its permissions.
type User struct {
	ID   ID
	Name string

	on, noPass   bool
	unrestricted bool // follows from the selectors
	bytes        int  // of the name and the rules
	passwords    []Hash
	selectors    []Selector // the first is the user's own, and the rest were given in parentheses
}

func newUser(id ID, name string) *User { return &User{ID: id, Name: name, selectors: []Selector{{}}} }

func (u *User) clone() *User {
	c := *u
	c.passwords, c.selectors = slices.Clone(u.passwords), make([]Selector, len(u.selectors))
	for i := range u.selectors {
		c.selectors[i] = u.selectors[i].clone()
	}
	return &c
}

// IsOn reports whether the user may log in.
func (u *User) IsOn() bool { return u.on }

// IsOpen reports whether anyone may be this user, with any password or none.
func (u *User) IsOpen() bool { return u.on && u.noPass }

// Admits reports whether a client with this password may log in as the user. It takes constant time,
// so it reveals nothing about the user's hashes.
func (u *User) Admits(password Hash) bool {
	matches := 0
	for _, known := range u.passwords {
		matches |= subtle.ConstantTimeCompare(known[:], password[:])
	}
	return u.on && (u.noPass || matches == 1)
}

// WithPassword returns a copy of the user that has a further password, and so needs one.
func (u *User) WithPassword(h Hash) *User {
	c := u.clone()
	c.addPassword(h)
	return c
}

func (u *User) addPassword(h Hash) {
	u.noPass = false
	if !slices.Contains(u.passwords, h) {
		u.passwords = append(u.passwords, h)
	}
}

// LogsInAs reports whether the same passwords admit this user and another.
func (u *User) LogsInAs(other *User) bool {
	return u.on == other.on && u.noPass == other.noPass && slices.Equal(u.passwords, other.passwords)
}

// Unrestricted reports whether the user may do everything, so that Check can be spared.
func (u *User) Unrestricted() bool { return u.unrestricted }

// Check returns nil if the user may make the request.
func (u *User) Check(req *Request) (furthest *Denial) {
	for i := range u.selectors {
		d := u.selectors[i].check(req)
		if d == nil {
			return nil
		}
		if furthest == nil || d.passed > furthest.passed {
			furthest = d
		}
	}
	furthest.User = u.Name
	return furthest
}

// MayHear reports whether the user may stay subscribed to a channel or a pattern.
func (u *User) MayHear(name string, isPattern bool) bool {
	return slices.ContainsFunc(u.selectors, func(s Selector) bool { return s.allowsChannel(name, isPattern) })
}

// Flags returns "on" or "off", and "nopass" if it holds.
func (u *User) Flags() []string {
	flags := []string{"off"}
	if u.on {
		flags[0] = "on"
	}
	if u.noPass {
		flags = append(flags, "nopass")
	}
	return flags
}

// Passwords returns the hashes, in hex.
func (u *User) Passwords() (hashes []string) {
	for _, h := range u.passwords {
		hashes = append(hashes, h.String())
	}
	return hashes
}

// Selectors returns the user's own permissions, and then those given in parentheses.
func (u *User) Selectors() []Selector { return u.selectors }

// Rules returns the rules that would make the user from nothing.
func (u *User) Rules() []string {
	rules := u.Flags()
	for _, hash := range u.Passwords() {
		rules = append(rules, "#"+hash)
	}
	rules = append(rules, u.selectors[0].rules()...)
	for _, s := range u.selectors[1:] {
		rules = append(rules, "("+strings.Join(s.rules(), " ")+")")
	}
	return rules
}

// size counts the user's rules.
func (u *User) size() int {
	n := len(u.passwords)
	for _, s := range u.selectors {
		n += 1 + s.size()
	}
	return n
}
