package fsm_test

var geoTemplates []string

var geoWords = vocabulary{}
