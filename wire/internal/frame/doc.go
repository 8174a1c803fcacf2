// Package frame turns the native protocol's frames into bytes and back, for
// the broker and the client alike. docs/protocol.md is the specification.
//
//	connection = preamble frame...
//	frame      = 0xce length(4, big-endian) [type, field...]
//
// It uses only the primitive calls of the MessagePack library, because the
// others allocate and recurse as far as their input tells them to.
package frame

// Preamble starts the bytes in each direction. No other protocol that shares
// the port starts with its first byte, and its line feed makes a text server answer.
const Preamble = "\x89TROUPE\n"

// Version is the only protocol version so far.
const Version = 1

// The limits of this protocol version.
const (
	// MaxBytes bounds the length that a frame declares. An [OpenConsumer] with two of the longest filters fits.
	MaxBytes = 160 << 10
	// ChunkBytes is the most of a message that a [Writer] puts in one frame.
	ChunkBytes = 64 << 10
	// MaxDepth bounds the nesting of arrays and maps.
	MaxDepth = 100
	// MaxHeadBytes bounds a message's head.
	MaxHeadBytes = 1 << 20
	// MaxProperties bounds the number of a message's properties.
	MaxProperties = 10_000
	// OverheadBytes is what a message costs in credit beyond its size.
	OverheadBytes = 256
	// MissedHeartbeats is how many whole intervals may pass without a frame.
	MissedHeartbeats = 3
)

const (
	prefixBytes    = 5
	maxDetailBytes = 4 << 10
)
