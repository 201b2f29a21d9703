package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/tenuredb/tenure/fsm/versions"
)

type versionCmd struct{}

func (versionCmd) Run() error {
	_, err := fmt.Printf("tenure %s (cluster version %d, %s, %s/%s)\n", version(), versions.Latest, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}

// release is set by the linker in a release.
var release string

// version is that, or else the module's, which Go derives from the tag or commit that was built.
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
