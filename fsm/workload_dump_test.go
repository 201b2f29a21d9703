package fsm_test

var dumpTemplates []string

var dumpWords = vocabulary{}
