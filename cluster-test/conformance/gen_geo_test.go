package conformance

var geoGenerators = generators{}
