package fsm_test

var geoTemplates = []string{
	"SORT set ALPHA", "SORT set BY nosort STORE any", "SORT set BY missing* ALPHA DESC STORE list", "SORT zset ALPHA LIMIT 1 5 STORE list",
	"SORT list ALPHA LIMIT 0 4 GET # GET * GET *->1 STORE list", "SORT_RO set BY nosort", "SORT_RO any BY * GET #",
}

var geoWords = vocabulary{}
