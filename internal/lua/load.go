package lua

import (
	"strings"

	glua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/internal/lua/internal/compiler"
	"github.com/tenuredb/tenure/internal/lua/internal/lualib"
)

func (lib *baseLib) loadstring(l *glua.LState) int {
	source := lualib.CheckString(l, 1)
	return lib.loadChunk(l, optString(l, 2, source), source)
}

// load compiles the source that a reader function returns piece by piece.
func (lib *baseLib) load(l *glua.LState) int {
	name := optString(l, 2, "=(load)")
	reader := checkFunction(l, 1)
	var source strings.Builder
	for source.Len() <= compiler.MaxSource {
		lib.meter.Step(1)
		l.SetTop(0)
		l.Push(reader)
		failure := lib.threads.try(l)
		if failure != nil {
			return push(l, glua.LNil, failure)
		}
		piece, ok := lualib.AsString(l.Get(2))
		if !ok && l.Get(2) != glua.LNil {
			return push(l, glua.LNil, glua.LString(position(l, 1)+"reader function must return a string"))
		}
		if piece == "" {
			break
		}
		lib.meter.Alloc(len(piece))
		source.WriteString(piece)
	}
	return lib.loadChunk(l, name, source.String())
}

// loadChunk pushes the compiled function, or nil and an error message.
func (lib *baseLib) loadChunk(l *glua.LState, name, source string) int {
	proto, err := compiler.Compile(shortName(name), source)
	if err != nil {
		return push(l, glua.LNil, glua.LString(err.Error()))
	}
	lib.meter.Alloc(compiler.Size(proto))
	return push(l, l.NewFunctionFromProto(proto))
}

// shortName returns the name by which error messages refer to a chunk, shortened as in Lua 5.1.
func shortName(name string) string {
	const longestName, longestExcerpt = 59, 43
	if strings.HasPrefix(name, "=") || strings.HasPrefix(name, "@") {
		return strings.Clone(name[1:min(len(name), 1+longestName)])
	}
	excerpt := name[:min(len(name), longestExcerpt)]
	if end := strings.IndexAny(excerpt, "\r\n"); end >= 0 {
		excerpt = excerpt[:end]
	}
	if len(excerpt) < len(name) {
		excerpt += "..."
	}
	return `[string "` + excerpt + `"]`
}
