package conformance

var functionGenerators = generators{}
