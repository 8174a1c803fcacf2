package determinism

import (
	"go/types"
	"slices"
	"strings"
)

// forbidden are names in the standard library. A type stands for its methods too.
var forbidden = map[Kind][]string{
	WallTime: {
		"time.Now", "time.Since", "time.Until", "time.After", "time.AfterFunc", "time.Tick", "time.NewTimer", "time.NewTicker",
		"time.Local", "context.WithTimeout", "context.WithTimeoutCause", "context.WithDeadline", "context.WithDeadlineCause",
	},
	Goroutine: {"context.AfterFunc", "runtime.SetFinalizer", "runtime.AddCleanup", "sync.WaitGroup", "runtime.GOMAXPROCS", "runtime.NumCPU"},
	Lock:      {"sync.Mutex", "sync.RWMutex", "sync.Locker", "sync.Cond", "sync.NewCond", "sync.Once", "sync.OnceFunc", "sync.OnceValue", "sync.OnceValues"},
	Sleep:     {"time.Sleep", "runtime.Gosched"},
	MapOrder:  {"maps.Keys", "maps.Values", "maps.All", "sync.Map", "reflect.Value.MapKeys", "reflect.Value.MapRange"},
	Pool:      {"sync.Pool", "weak.Make"}, // What they give depends on the collector.
	IO:        {"path/filepath.Glob", "path/filepath.Walk", "path/filepath.WalkDir", "path/filepath.Abs", "path/filepath.EvalSymlinks"},
}

// ioPackages, and those below them, have only I/O but for the functions in harmless.
var (
	ioPackages = []string{"os", "net", "syscall", "golang.org/x/sys", "io/ioutil", "crypto/tls", "log"}
	harmless   = []string{"net.SplitHostPort", "net.JoinHostPort", "net/url", "net/netip", "log/slog"}
)

// qualifiedName is "path.Name", or for a method "path.Type.Name".
func qualifiedName(object types.Object) string {
	if object == nil || object.Pkg() == nil {
		return ""
	}
	name := object.Name()
	if f, ok := object.(*types.Func); ok && f.Signature().Recv() != nil {
		receiver := types.TypeString(f.Signature().Recv().Type(), func(*types.Package) string { return "" })
		name = strings.TrimPrefix(receiver, "*") + "." + name
	}
	return object.Pkg().Path() + "." + name
}

// within reports whether name is one of scopes, or lies in one.
func within(name string, scopes ...string) bool {
	return slices.ContainsFunc(scopes, func(scope string) bool {
		rest, ok := strings.CutPrefix(name, scope)
		return ok && (rest == "" || rest[0] == '.' || rest[0] == '/')
	})
}

// kindOf is empty for what may be used.
func kindOf(object types.Object) Kind {
	name := qualifiedName(object)
	for kind, names := range forbidden {
		if within(name, names...) {
			return kind
		}
	}
	f, isFunc := object.(*types.Func)
	switch {
	case within(name, "crypto/rand", "hash/maphash"),
		within(name, "math/rand") && isFunc && f.Signature().Recv() == nil && !strings.HasPrefix(f.Name(), "New"):
		return Randomness
	case within(name, ioPackages...) && isFunc && !within(name, harmless...),
		within(name, "os.Stdin", "os.Stdout", "os.Stderr"):
		return IO
	}
	return ""
}
