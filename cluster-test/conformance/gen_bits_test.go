package conformance

var bitGenerators = generators{}
