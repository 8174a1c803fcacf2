package trim

import (
	"runtime"
	"runtime/debug"
)

const (
	usualPercent, packingPercent = 100, 25
	// burstConnections is how many more connections since the last collection make a burst.
	burstConnections = 200
)

// PackWhileGrowing has Go collect more often while connections pour in, for the rest of the process's life.
//
// Handshakes leave garbage between the objects that stay, and Go moves nothing.
// Only the connections that come after a collection can fill those gaps.
func PackWhileGrowing(connections func() int64) {
	(&packer{connections: connections, percent: usualPercent}).adjust()
}

type packer struct {
	connections func() int64
	last        int64
	percent     int
}

func (p *packer) adjust() {
	if percent := p.nextPercent(); percent != p.percent { // A change stops the world.
		p.percent = percent
		debug.SetGCPercent(percent)
	}
	// The next collection frees this object. With a pointer in it, it shares its block with no other.
	runtime.AddCleanup(new(*byte), (*packer).adjust, p)
}

func (p *packer) nextPercent() int {
	before := p.last
	if p.last = p.connections(); p.last-before >= burstConnections {
		return packingPercent
	}
	return usualPercent
}
