package conformance

var dumpGenerators = generators{}
