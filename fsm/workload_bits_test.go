package fsm_test

import "strconv"

var bitTemplates = []string{
	"SETBIT key bitoffset 1", "SETBIT key bitoffset 0", "BITOP bitoperation any key key", "BITOP NOT key key",
	"BITFIELD key SET i13 bitoffset ms OVERFLOW FAIL INCRBY u3 bitoffset ms", "BITCOUNT key", "BITPOS key 1", "LCS key key IDX",

	"PFADD sketch sketchelements", "PFADD sketch sketchelements", "PFMERGE sketch sketch sketch", "PFDEBUG TODENSE sketch",
	"PFCOUNT sketch sketch", "PEXPIRE sketch ms",
}

var bitWords = vocabulary{
	"bitoffset": func(w *workload) []string { return []string{w.pick("0", "7", "21", "60", "16380")} },
	"bitoperation": func(w *workload) []string {
		return []string{w.pick("AND", "OR", "XOR", "ONE", "DIFF", "DIFF1", "ANDOR")}
	},
	"sketch": func(w *workload) []string { return []string{w.pick("p", "q", "p", "q", "c")} },
	"sketchelements": func(w *workload) (elements []string) {
		for range w.IntN(8) {
			elements = append(elements, strconv.Itoa(w.IntN(100)))
		}
		return elements
	},
}
