package conformance

var sortGenerators = generators{}
