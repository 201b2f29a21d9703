package portability

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var arm64 = flag.Bool("arm64", false, "compile for arm64, to look for fused instructions")

const (
	fsmDir     = "../.."
	unportable = "./testdata/unportable"
)

var (
	// exactMath matches the constants of package math, and the functions that have only one right result.
	exactMath = regexp.MustCompile(`^((Max|Min|SmallestNonzero)(Int|Uint|Float)\d*|Pi|E|Ln2|Ln10|Log2E|Log10E|Sqrt2|Float(32|64)(bits|frombits)|` +
		`Abs|Ceil|Copysign|Floor|Frexp|Inf|IsInf|IsNaN|Ldexp|Modf|NaN|Nextafter|Round|RoundToEven|Signbit|Sqrt|Trunc)$`)
	// inexactRandom are the parts of math/rand/v2 that use the other functions.
	inexactRandom = []string{"NormFloat64", "ExpFloat64", "NewZipf"}
	// fusedInstruction matches a line of the compiler's listing, and captures its place in the source.
	fusedInstruction = regexp.MustCompile(`\((\S+\.go:\d+)\)\s+FN?M(?:ADD|SUB)[DS]\s`)
)

// inexactUses lists the uses of inexact functions in a directory and those below it, outside tests.
func inexactUses(t *testing.T, root string) (uses []string) {
	t.Helper()
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "testdata":
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, name := range inexactNames(file) {
			uses = append(uses, name+" in "+path)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return uses
}

func inexactNames(file *ast.File) (names []string) {
	mathName := "math"
	for _, imported := range file.Imports {
		if imported.Path.Value == `"math"` && imported.Name != nil {
			mathName = imported.Name.Name
		}
	}
	for node := range ast.Preorder(file) {
		selector, ok := node.(*ast.SelectorExpr)
		if !ok {
			continue
		}
		from, isName := selector.X.(*ast.Ident)
		name := selector.Sel.Name
		if isName && from.Name == mathName && !exactMath.MatchString(name) || slices.Contains(inexactRandom, name) {
			names = append(names, name)
		}
	}
	return names
}

func TestNoInexactMath(t *testing.T) {
	want := []string{"Exp in testdata/unportable/unportable.go", "NormFloat64 in testdata/unportable/unportable.go"}
	if got := inexactUses(t, unportable); !slices.Equal(got, want) {
		t.Errorf("of the known mistakes, found %q, want %q", got, want)
	}
	for _, use := range inexactUses(t, fsmDir) {
		t.Errorf("%s may differ between processors: see go doc ./fsm/internal/geo", use)
	}
}

// fusedLines lists the lines of some packages for which the arm64 compiler fuses a product with an addition.
func fusedLines(t *testing.T, packages string) (lines []string) {
	t.Helper()
	build := exec.CommandContext(t.Context(), "go", "build", "-gcflags=-S", packages)
	build.Env = append(os.Environ(), "GOOS=linux", "GOARCH=arm64", "CGO_ENABLED=0")
	listing, err := build.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, listing[max(0, len(listing)-2000):])
	}
	for _, match := range fusedInstruction.FindAllSubmatch(listing, -1) {
		lines = append(lines, filepath.Base(string(match[1])))
	}
	return slices.Compact(lines)
}

func TestNoFusedInstructions(t *testing.T) {
	if !*arm64 {
		t.Skip("set -arm64 to compile for that processor")
	}
	want := []string{"unportable.go:9"}
	if got := fusedLines(t, unportable); !slices.Equal(got, want) {
		t.Errorf("of the known mistakes, found %q, want %q", got, want)
	}
	for _, line := range fusedLines(t, fsmDir+"/...") {
		t.Errorf("%s rounds differently on arm64: put the product in float64()", line)
	}
}
