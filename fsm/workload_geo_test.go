package fsm_test

var geoTemplates = []string{
	"SORT set ALPHA", "SORT set BY nosort STORE any", "SORT set BY missing* ALPHA DESC STORE list", "SORT zset ALPHA LIMIT 1 5 STORE list",
	"SORT list ALPHA LIMIT 0 4 GET # GET * GET *->1 STORE list", "SORT_RO set BY nosort", "SORT_RO any BY * GET #",

	"GEOADD zset point member point member", "GEOADD zset XX CH point member", "GEOSEARCH zset FROMLONLAT point BYRADIUS 20000 KM COUNT 3 ANY",
	"GEOSEARCHSTORE any zset FROMLONLAT point BYBOX 15000 9000 KM STOREDIST", "GEORADIUS zset point 9000 MI COUNT 5 STORE zset",
	"GEORADIUSBYMEMBER zset member 5000 KM DESC STOREDIST zset",
}

var geoWords = vocabulary{
	"point": func(w *workload) []string {
		return []string{w.pick("13.4", "13.41", "-180", "180", "-74"), w.pick("52.5", "-85", "0", "40.7")}
	},
}
