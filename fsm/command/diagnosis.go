package command

var diagnosisCommands []Spec
