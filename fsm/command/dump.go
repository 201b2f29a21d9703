package command

var dumpCommands []Spec
