package bench

import (
	"io/fs"
	"syscall"
)

// allocatedBytes leaves out holes, and counts space that is reserved past the end.
func allocatedBytes(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Blocks * 512 }
