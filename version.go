package troupe

import "runtime/debug"

const modulePath = "github.com/troupemq/troupe"

// Version is the version of this module that the program was built with, or
// "devel" if the build does not say.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if module.Path == modulePath && module.Version != "" && module.Version != "(devel)" {
				return module.Version
			}
		}
	}
	return "devel"
}
