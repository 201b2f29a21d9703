package fsm_test

import (
	"strings"
	"sync"

	"github.com/tenuredb/tenure/fsm/fsmtest"
)

// functionCostExamples continue costExamples. LIBRARY stands for costlyLibrary, and LIBRARIES for its dump.
const functionCostExamples = `
FUNCTION LOAD REPLACE LIBRARY; FUNCTION RESTORE LIBRARIES REPLACE; FUNCTION DELETE costly; FUNCTION FLUSH; FUNCTION STATS
FUNCTION LIST WITHCODE; FUNCTION LIST LIBRARYNAME *[ab]?*x; FUNCTION DUMP; FCALL f1 0 ( V ); FCALL_RO f2 0
`

// costlyLibrary is long, and has many functions.
var costlyLibrary = sync.OnceValue(func() string {
	return `#!lua name=costly
		for i = 1, 100 do
			redis.register_function{function_name = 'f' .. i, callback = function(_, args) return args end, flags = {'no-writes'}}
		end --` + strings.Repeat("-", 48<<10)
})

func loadCostlyLibrary(d *fsmtest.Driver) {
	d.Runner = interpreter()
	d.Do("FUNCTION", "LOAD", costlyLibrary())
}
