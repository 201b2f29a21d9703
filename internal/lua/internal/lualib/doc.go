// Package lualib holds the libraries that Redis gives to scripts, written for
// gopher-lua: string, bit, struct, cmsgpack and cjson.
//
// Results and error messages are those of Redis on x86-64 Linux, whatever the
// host, including where Redis inherits them from C: a pattern ends at its first
// zero byte, and a float too large for an integer becomes the smallest one.
//
// The interpreter cannot interrupt a Go function, so every function whose work or
// result can outgrow a constant reports to a [Meter] as it goes, and everything
// that recurses has a depth limit.
package lualib
