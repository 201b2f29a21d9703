package command

var bitCommands []Spec
