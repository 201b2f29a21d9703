package conformance

var hyperLogLogGenerators = generators{}
