package lua

import (
	"math"
	"math/rand/v2"

	lua "github.com/yuin/gopher-lua"
)

func (v *vm) mathLibrary() *lua.LTable {
	const radiansPerDegree = math.Pi / 180
	fns := functions{
		"random": v.mathRandom, "randomseed": v.mathRandomseed,
		"min": extreme(func(a, b float64) bool { return a < b }),
		"max": extreme(func(a, b float64) bool { return a > b }),

		"ldexp": func(l *lua.LState) int { return pushNumber(l, math.Ldexp(checkNumber(l, 1), checkInt(l, 2))) },
		"frexp": func(l *lua.LState) int {
			fraction, exponent := math.Frexp(checkNumber(l, 1))
			return push(l, lua.LNumber(fraction), lua.LNumber(exponent))
		},
		"modf": func(l *lua.LState) int {
			whole, fraction := math.Modf(checkNumber(l, 1))
			if math.IsInf(whole, 0) {
				fraction = math.Copysign(0, whole)
			}
			return push(l, lua.LNumber(whole), lua.LNumber(fraction))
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
		fns[name] = func(l *lua.LState) int { return pushNumber(l, fn(checkNumber(l, 1))) }
	}
	for name, fn := range map[string]func(a, b float64) float64{
		"atan2": math.Atan2, "fmod": math.Mod, "mod": math.Mod, "pow": math.Pow,
	} {
		fns[name] = func(l *lua.LState) int { return pushNumber(l, fn(checkNumber(l, 1), checkNumber(l, 2))) }
	}
	lib := v.library(fns)
	lib.RawSetString("pi", lua.LNumber(math.Pi))
	lib.RawSetString("huge", lua.LNumber(math.Inf(1)))
	return lib
}

// log10 is exact for powers of ten, as C's is. Go's makes 2.9999999999999996 of 1000.
func log10(x float64) float64 {
	log := math.Log10(x)
	if whole := math.Round(log); math.Abs(whole) < 400 && math.Pow10(int(whole)) == x {
		return whole
	}
	return log
}

func extreme(beats func(a, b float64) bool) lua.LGFunction {
	return func(l *lua.LState) int {
		best := checkNumber(l, 1)
		for i := 2; i <= l.GetTop(); i++ {
			if n := checkNumber(l, i); beats(n, best) {
				best = n
			}
		}
		return pushNumber(l, best)
	}
}

// rand48 is POSIX's lrand48, so that a seed gives the numbers that it gives in Redis.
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

func (v *vm) mathRandomseed(l *lua.LState) int {
	v.random = seedRand48(uint32(checkInt(l, 1)))
	return 0
}

func (v *vm) mathRandom(l *lua.LState) int {
	r, least := v.random.next(), 1
	switch l.GetTop() {
	case 0:
		return pushNumber(l, r)
	case 1:
	case 2:
		least = checkInt(l, 1)
	default:
		fail(l, "wrong number of arguments")
	}
	most := checkInt(l, l.GetTop())
	if least > most {
		argError(l, l.GetTop(), "interval is empty")
	}
	return pushNumber(l, math.Floor(r*float64(most-least+1))+float64(least))
}
