//go:build !linux

package bench

import "os"

func openDirect(path string) (file *os.File, direct bool, err error) {
	file, err = os.OpenFile(path, os.O_WRONLY, 0)
	return file, false, err
}

// InMemory says whether dir is known to be on a file system with no disk beneath it.
func InMemory(string) bool { return false }
