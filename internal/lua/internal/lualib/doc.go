// Package lualib implements for gopher-lua five of the libraries that Redis gives to scripts: string,
// bit, struct, cmsgpack and cjson. It also exports the conversions and argument checks that they use.
//
// On any host, results and error messages are those of Redis on x86-64 Linux. That includes what Redis
// inherits from C. For example, a pattern ends at its first zero byte, and a float that is too large
// for an integer converts to the smallest integer.
//
// The interpreter cannot interrupt a Go function. So every function whose time or memory depends on
// its input reports to a [Meter] as it goes, and every recursion has a limit on its depth.
package lualib
