package keyspace

import (
	"go/ast"
	"go/parser"
	"go/token"
	gotypes "go/types"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// withoutEffects are the exported functions that write, and rightly tell no replica.
var withoutEffects = []string{
	"(*Keyspace).LoadPiece",        // it stages a backup, and Replace tells of that
	"(*Tx).DropStaged",             // a replica has no staged keys
	"(*Tx).Gather",                 // it changes no key, but only which table has it
	"(*Tx).LoadStaged",             // TakeStaged tells of these keys
	"(*Tx).PutLease",               // a replica has no leases
	"(*Tx).PutOnceRecord",          // and no records
	"(*Tx).Stage",                  // like DropStaged
	"(*Tx).Sweep",                  // like Gather
	"(*Tx).Touch",                  // and no watches
	"(Group).Activate",             // no command sets a consumer's times
	"(Stream).DropExpiredReceipts", // a replica drops them by its own clock
	"(memberKey).SetDeadline",      // a replica's members have no deadlines
}

// usesInSource returns the functions and the fields that each function of this package refers to.
func usesInSource(t *testing.T) map[*gotypes.Func][]gotypes.Object {
	t.Helper()
	var files []*ast.File
	positions := token.NewFileSet()
	paths, _ := filepath.Glob("*.go")
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	info := gotypes.Info{Defs: map[*ast.Ident]gotypes.Object{}, Uses: map[*ast.Ident]gotypes.Object{}}
	// Without its imports the package has errors, but its own names are still resolved.
	_, _ = (&gotypes.Config{Error: func(error) {}}).Check("", positions, files, &info)
	uses := map[*gotypes.Func][]gotypes.Object{}
	for _, file := range files {
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.FuncDecl); ok {
				f := info.Defs[decl.Name].(*gotypes.Func)
				for node := range ast.Preorder(decl.Body) {
					if name, ok := node.(*ast.Ident); ok && info.Uses[name] != nil {
						uses[f] = append(uses[f], info.Uses[name])
					}
				}
			}
		}
	}
	return uses
}

// A change begins with mustWrite. It is silent until it reaches a function that uses tx.effects or one of the functions
// named "emit...", and it must not be silent when it reaches an exported function.
func TestEveryChangeHasAnEffect(t *testing.T) {
	uses, silent, exported := usesInSource(t), map[gotypes.Object]bool{}, map[string]bool{}
	isSilent := func(o gotypes.Object) bool { return silent[o] || o.Name() == "mustWrite" }
	emits := func(o gotypes.Object) bool { return o.Name() == "effects" || strings.HasPrefix(o.Name(), "emit") }
	for found := -1; found < len(silent); {
		found = len(silent)
		for f, used := range uses {
			switch {
			case slices.ContainsFunc(used, emits) || !slices.ContainsFunc(used, isSilent):
			case f.Exported():
				exported[f.FullName()] = true
			default:
				silent[f] = true
			}
		}
	}
	if got := slices.Sorted(maps.Keys(exported)); !slices.Equal(got, withoutEffects) {
		t.Errorf("these change a key without telling tx.effects:\n%q\nwant only\n%q", got, withoutEffects)
	}
}
