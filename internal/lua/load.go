package lua

import (
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/internal/lua/internal/compiler"
)

func (v *vm) loadstring(l *lua.LState) int {
	source := checkString(l, 1)
	return v.loadChunk(l, optString(l, 2, source), source)
}

func (v *vm) load(l *lua.LState) int {
	name, reader := optString(l, 2, "=(load)"), checkFunction(l, 1)
	var source strings.Builder
	for source.Len() <= compiler.MaxSource {
		v.Step(1)
		l.SetTop(0)
		l.Push(reader)
		if failure := v.try(l); failure != nil {
			return push(l, lua.LNil, failure)
		}
		piece, ok := asString(l.Get(2))
		if !ok && l.Get(2) != lua.LNil {
			return push(l, lua.LNil, lua.LString(position(l, 1)+"reader function must return a string"))
		}
		if piece == "" {
			break
		}
		v.Alloc(len(piece))
		source.WriteString(piece)
	}
	return v.loadChunk(l, name, source.String())
}

func (v *vm) loadChunk(l *lua.LState, name, source string) int {
	proto, err := compiler.Compile(shortName(name), source)
	if err != nil {
		return push(l, lua.LNil, lua.LString(err.Error()))
	}
	v.Alloc(compiler.Size(proto))
	return push(l, l.NewFunctionFromProto(proto))
}

// shortName is how errors name a chunk.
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
