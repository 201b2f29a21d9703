package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/tenuredb/tenure/fsm/command"
)

type versionCmd struct{}

func (versionCmd) Run() error {
	_, err := fmt.Printf("tenure %s (cluster version %d, %s, %s/%s)\n", version(), command.LatestVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}

// release is the version of a release build. The linker sets it.
var release string

// version returns release if it is set. Otherwise it returns the module's version, which Go derives from
// the tag or commit that was built.
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
