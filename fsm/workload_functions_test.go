package fsm_test

var functionTemplates []string

var functionWords = vocabulary{}
