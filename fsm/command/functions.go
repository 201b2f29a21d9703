package command

var functionCommands []Spec
