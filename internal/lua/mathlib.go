package lua

import (
	"math"
	"math/rand/v2"

	glua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/internal/lua/internal/lualib"
)

// mathLib is Lua's math library. Its only state is the generator of math.random.
type mathLib struct{ random rand48 }

func (lib *mathLib) reset() { lib.random = rand48{} }

func (lib *mathLib) open(root *glua.LState) *glua.LTable {
	const radiansPerDegree = math.Pi / 180
	fns := functions{
		"random": lib.mathRandom, "randomseed": lib.mathRandomseed,
		"min": extreme(func(a, b float64) bool { return a < b }),
		"max": extreme(func(a, b float64) bool { return a > b }),

		"ldexp": func(l *glua.LState) int { return pushNumber(l, math.Ldexp(lualib.CheckNumber(l, 1), checkInt(l, 2))) },
		"frexp": func(l *glua.LState) int {
			fraction, exponent := math.Frexp(lualib.CheckNumber(l, 1))
			return push(l, glua.LNumber(fraction), glua.LNumber(exponent))
		},
		"modf": func(l *glua.LState) int {
			whole, fraction := math.Modf(lualib.CheckNumber(l, 1))
			if math.IsInf(whole, 0) {
				fraction = math.Copysign(0, whole)
			}
			return push(l, glua.LNumber(whole), glua.LNumber(fraction))
		},
	}
	for name, fn := range map[string]func(float64) float64{
		"abs": math.Abs, "ceil": math.Ceil, "floor": math.Floor, "sqrt": math.Sqrt,
		"exp": math.Exp, "log": math.Log, "log10": log10,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh,
		"deg": func(x float64) float64 { return x / radiansPerDegree },
		"rad": func(x float64) float64 { return x * radiansPerDegree },
	} {
		fns[name] = func(l *glua.LState) int { return pushNumber(l, fn(lualib.CheckNumber(l, 1))) }
	}
	for name, fn := range map[string]func(a, b float64) float64{
		"atan2": math.Atan2, "fmod": math.Mod, "mod": math.Mod, "pow": math.Pow,
	} {
		fns[name] = func(l *glua.LState) int { return pushNumber(l, fn(lualib.CheckNumber(l, 1), lualib.CheckNumber(l, 2))) }
	}
	t := newLibrary(root, fns)
	t.RawSetString("pi", glua.LNumber(math.Pi))
	t.RawSetString("huge", glua.LNumber(math.Inf(1)))
	return t
}

// log10 is exact for powers of ten, as in C. Go's math.Log10(1000) is 2.9999999999999996.
func log10(x float64) float64 {
	log := math.Log10(x)
	whole := math.Round(log)
	if math.Abs(whole) < 400 && math.Pow10(int(whole)) == x {
		return whole
	}
	return log
}

// extreme returns math.min or math.max: a function that returns the argument that beats all the others.
func extreme(beats func(a, b float64) bool) glua.LGFunction {
	return func(l *glua.LState) int {
		best := lualib.CheckNumber(l, 1)
		for i := 2; i <= l.GetTop(); i++ {
			n := lualib.CheckNumber(l, i)
			if beats(n, best) {
				best = n
			}
		}
		return pushNumber(l, best)
	}
}

// rand48 is the generator of POSIX's lrand48, so that a seed gives the same numbers as in Redis. The
// zero value seeds itself at random.
type rand48 struct {
	state  uint64
	seeded bool
}

func seedRand48(seed uint32) rand48 { return rand48{uint64(seed)<<16 | 0x330E, true} }

// next returns a number in [0, 1).
func (r *rand48) next() float64 {
	if !r.seeded {
		*r = seedRand48(rand.Uint32())
	}
	r.state = (r.state*0x5DEECE66D + 0xB) & (1<<48 - 1)
	return float64((r.state>>17)%math.MaxInt32) / math.MaxInt32
}

func (lib *mathLib) mathRandomseed(l *glua.LState) int {
	lib.random = seedRand48(uint32(checkInt(l, 1)))
	return 0
}

func (lib *mathLib) mathRandom(l *glua.LState) int {
	r := lib.random.next()
	least := 1
	switch l.GetTop() {
	case 0:
		return pushNumber(l, r)
	case 1:
	case 2:
		least = checkInt(l, 1)
	default:
		lualib.Fail(l, "wrong number of arguments")
	}
	most := checkInt(l, l.GetTop())
	if least > most {
		lualib.ArgError(l, l.GetTop(), "interval is empty")
	}
	return pushNumber(l, math.Floor(r*float64(most-least+1))+float64(least))
}
