package main

import (
	"errors"
	"reflect"

	"github.com/alecthomas/kong"
)

// decodePath reads a flag or argument of type "path". Unlike kong's own, it refuses an empty
// one, which usually comes of an unset shell variable. To take that for no path would turn
// TLS off, or start a node in the default directory, without its data.
func decodePath(ctx *kong.DecodeContext, target reflect.Value) error {
	var path string
	if err := ctx.Scan.PopValueInto("file", &path); err != nil {
		return err
	}
	if path == "" {
		return errors.New("the path is empty")
	}
	if path != "-" {
		path = kong.ExpandPath(path)
	}
	target.SetString(path)
	return nil
}
