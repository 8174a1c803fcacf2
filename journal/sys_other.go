//go:build !linux

package journal

import (
	"errors"
	"os"
)

const directFlag = 0

func newAIO(string) (ring, error) { return nil, errors.New("AIO needs Linux") }

// syncData is F_FULLFSYNC on macOS.
func syncData(file *os.File) error { return file.Sync() }

func reserve(*os.File, int64) (bool, error) { return false, nil }
func writeBack(*os.File) error              { return nil }
func dropCache(*os.File)                    {}
