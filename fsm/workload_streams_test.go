package fsm_test

import "strconv"

var streamTemplates = []string{
	"XADD stream * field value", "XADD stream MAXLEN member * field value field value", "XADD stream MINID ~ entry 1-* field value",
	"XTRIM stream MAXLEN field", "XDEL stream entry entry", "XSETID stream unixms ENTRIESADDED 1000",
	"XGROUP CREATE stream group 0 MKSTREAM", "XGROUP CREATE stream group $ ENTRIESREAD field", "XGROUP SETID stream group entry",
	"XGROUP DESTROY stream h", "XGROUP CREATECONSUMER stream group user", "XGROUP DELCONSUMER stream group user",
	"XREADGROUP GROUP group user COUNT field STREAMS stream >", "XREADGROUP GROUP group user BLOCK 0 STREAMS stream stream > 0",
	"XACK stream group entry entry", "XCLAIM stream group user ms entry entry FORCE", "XAUTOCLAIM stream group user ms 0 COUNT 2",
	"XADD stream IDMP user field * field value", "XADD stream ACKED IDMPAUTO user MAXLEN member * field value", "XTRIM stream MAXLEN field DELREF",
	"XCFGSET stream IDMP-DURATION 1 IDMP-MAXSIZE 2", "XIDMPRECORD stream user field entry",
	"XDELEX stream ACKED IDS 2 entry entry", "XDELEX stream DELREF IDS 1 entry", "XACKDEL stream group ACKED IDS 2 entry entry",
	"XNACK stream group SILENT IDS 2 entry entry FORCE", "XREADGROUP GROUP group user COUNT 2 BLOCK 0 CLAIM ms STREAMS stream >",
	"XREAD BLOCK 0 STREAMS stream stream $ entry", "XINFO STREAM stream FULL", "XPENDING stream group - + 10",
}

var streamWords = vocabulary{
	"stream": func(w *workload) []string { return []string{w.pick("x", "x", "x", "x", "y", "b")} },
	"group":  func(w *workload) []string { return []string{w.pick("g", "g", "g", "h")} },
	// entry is an ID that a recent entry may have.
	"entry": func(w *workload) []string {
		return []string{w.pick("1-0", "1-1", "1-2", strconv.FormatInt(w.now-w.Int64N(12), 10))}
	},
}

// Reads that meet the stream k, and what makes it.
var (
	streamReads = []string{"XLEN k", "XRANGE k - +", "XREVRANGE k + -", "XREAD STREAMS k 0", "XPENDING k g", "XINFO STREAM k", "XINFO GROUPS k", "XINFO CONSUMERS k g"}
	streamSetup = []string{"XADD k 1 f v", "XGROUP CREATE k g 0", "PEXPIRE k 5"}
)
