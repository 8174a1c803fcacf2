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
