package bench

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// openDirect opens path for writing. If direct, each write is synced as it returns.
func openDirect(path string) (file *os.File, direct bool, err error) {
	file, err = os.OpenFile(path, os.O_WRONLY|unix.O_DIRECT|unix.O_DSYNC, 0)
	if !errors.Is(err, unix.EINVAL) {
		return file, true, err
	}
	file, err = os.OpenFile(path, os.O_WRONLY, 0)
	return file, false, err
}

// InMemory says whether dir is on a file system with no disk beneath it.
func InMemory(dir string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(dir, &stat) == nil && (stat.Type == unix.TMPFS_MAGIC || uint32(stat.Type) == unix.RAMFS_MAGIC)
}
