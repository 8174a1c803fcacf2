package troupe

import (
	"runtime/debug"
	"strings"
)

const (
	modulePath = "github.com/troupemq/troupe"
	// nextRelease is what this source will be released as. Raise it after each release.
	nextRelease = "v1.0.0"
)

// released is set through the linker by cmd/release.
var released string

// Version is the version of this module that the program was built with. For
// a build that is of no release it is that of the next, as in "v1.0.0-devel",
// followed by the commit if the build has recorded it.
func Version() string {
	if released != "" {
		return released
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if module.Path == modulePath {
				return versionOf(module.Version)
			}
		}
	}
	return versionOf("")
}

func versionOf(recorded string) string {
	// Go calls a commit that follows no tag v0.0.0-TIME-HASH.
	if commit, untagged := strings.CutPrefix(recorded, "v0.0.0-"); untagged {
		return nextRelease + "-devel." + commit
	}
	if recorded == "" || recorded == "(devel)" {
		return nextRelease + "-devel"
	}
	return recorded
}
