package main

import "github.com/alecthomas/kong"

type (
	strayVariables = unknownVariables
)

func findStrays(app *kong.Application) unknownVariables { return findUnknownVariables(app) }
