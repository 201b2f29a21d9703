package fsm_test

var policyTemplates = []string{
	"EXPIRY POLICY SET prefix DEFAULT ms", "EXPIRY POLICY SET prefix MAX ms FEED feed", "EXPIRY POLICY SET prefix FEED feed WITHVALUES MAXLEN ms",
	"EXPIRY POLICY SET prefix IDLE ms LIFETIME 30", "EXPIRY POLICY SET prefix IDLE 150 DEFAULT 200 FEED feed", "EXPIRY POLICY SET prefix LIFETIME ms",
	"EXPIRY EXPLAIN any", "TOUCH any any",
	"EXPIRY POLICY DEL prefix", "EXPIRY POLICY DEL prefix", "EXPIRY POLICY DEL prefix", "EXPIRY POLICY LIST",
	"EXPIRY NEXT COUNT 3", "SCAN 0 ATTR v", "XRANGE feed - +",
}

var policyWords = vocabulary{
	"prefix": func(w *workload) []string { return []string{w.pick("", "a", "h", "s", "se", "z")} },
	"feed":   func(w *workload) []string { return []string{w.pick("expired", "expired", "expired", "b")} },
}
