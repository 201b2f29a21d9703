// Package resp forwards to internal/resptest until its last user has moved.
package resp

import (
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

// Conn is resptest.Conn.
type Conn = resptest.Conn

// These are the functions of resptest.
var (
	Dial   = resptest.Dial
	Format = resptest.Format
	Split  = resptest.Split
)

// ErrorCode is v.Code.
func ErrorCode(v reply.Value) string { return string(v.Code()) }
