package paging

import "github.com/KimMachineGun/automemlimit/memlimit"

// unknownMachineBytes stands in where the system does not say.
const unknownMachineBytes = 1 << 30

// DefaultLimitBytes is a quarter of the machine's memory, or of the cgroup's if that is less.
func DefaultLimitBytes() int64 {
	total, err := memlimit.FromSystem()
	if err != nil {
		total = unknownMachineBytes
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		total = min(total, limit)
	}
	return int64(total / 4)
}
