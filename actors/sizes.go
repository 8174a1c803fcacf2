package actors

// MaxPieceBytes is the most of a body that one record holds.
const MaxPieceBytes = 256 << 10

// PieceBytes is the longest body that the broker holds whole, and the size of
// the pieces in which a longer one should come. It is 0 for a volatile broker,
// which takes no pieces and delivers none.
func (c Config) PieceBytes() int64 {
	if c.Volatile {
		return 0
	}
	return min(max(c.MemoryLimitBytes/16, 512), MaxPieceBytes)
}

// LargestCostBytes bounds the cost of one message or piece. The rest of the
// memory limit is for reading, so that no producer can keep a queue from draining.
func (c Config) LargestCostBytes() int64 {
	if c.Volatile {
		return c.MemoryLimitBytes
	}
	return c.MemoryLimitBytes - c.MemoryLimitBytes/4
}

// sizes divides the memory limit. Small limits get small pages, so that a
// simulation with a few dozen messages meets all that millions would.
type sizes struct {
	pieceBytes, largestCostBytes int64
	// readShareBytes is what the budget keeps from producers.
	readShareBytes int64

	pageEntries int
	pageBytes   int64

	// A queue keeps bodies that it could read again up to cacheBytes, and pages
	// with no such body up to idlePagesBytes. It reads readAheadBytes at a time.
	cacheBytes, idlePagesBytes, readAheadBytes int64
	// As in [Credit.PassedTag]: for one consumer, and for all together.
	unpassedBytes, lentBytes int64
	// Messages that need no record stay off the disk up to pinnedBytes in all,
	// and up to half of that in one queue.
	pinnedBytes int64

	viewRanks, lastValues int
}

func newSizes(c Config) sizes {
	limit := c.MemoryLimitBytes
	pageEntries := min(max(limit/(32*entryBytes), 4), 1024)
	return sizes{
		pieceBytes: c.PieceBytes(), largestCostBytes: c.LargestCostBytes(), readShareBytes: limit - c.LargestCostBytes(),
		pageEntries: int(pageEntries), pageBytes: pageEntries * entryBytes,
		cacheBytes: limit / 4, idlePagesBytes: min(limit/32, 8<<20), readAheadBytes: min(limit/16, 4<<20),
		unpassedBytes: limit / 16, lentBytes: limit / 4, pinnedBytes: limit / 4,
		viewRanks: int(min(max(limit/4096, 4), 8192)), lastValues: int(max(limit/2048, 4)),
	}
}
