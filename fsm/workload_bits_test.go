package fsm_test

var bitTemplates []string

var bitWords = vocabulary{}
