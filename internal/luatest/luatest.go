// Package luatest gives tests a Lua engine that a slow machine cannot make time out.
package luatest

import (
	"log/slog"
	"time"

	"github.com/tenuredb/tenure/internal/lua"
)

// NewEngine returns an engine with the default limit on memory, a minute for each script, and no log.
func NewEngine() *lua.Engine {
	limits := lua.DefaultLimits()
	limits.Time = time.Minute
	return lua.New(limits, slog.New(slog.DiscardHandler))
}
