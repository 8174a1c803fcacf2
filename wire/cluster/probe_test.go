package cluster

import (
	"maps"

	"github.com/troupemq/troupe/supervision"
)

// A Probe is a part through which a test uses the board.
type Probe struct {
	idlePart
	agent *agent
	// Heard has what each peer has posted under "probe/", by its name and the key. Changes counts the news.
	Heard   map[string]string
	Changes int
	// While Slow is set, acting on a change takes until Release.
	Slow     bool
	releases []func()
}

// NewProbe adds one to the member that has given accept to its network.
func NewProbe(accept supervision.Acceptor) *Probe {
	g := accept(noStream("")).(*gate)
	g.Closed(nil)
	p := &Probe{agent: g.member.actor, Heard: map[string]string{}}
	p.agent.parts = append(p.agent.parts, p)
	return p
}

func (p *Probe) postingChanged(_ *supervision.Context, from *peer, key string, value []byte) {
	if len(key) < len("probe/") || key[:len("probe/")] != "probe/" {
		return
	}
	name := from.Name + key[len("probe"):]
	if p.Heard[name] = string(value); value == nil {
		delete(p.Heard, name)
	}
	if p.Changes++; p.Slow {
		p.releases = append(p.releases, p.agent.hold())
	}
}

func (p *Probe) do(f func()) { p.agent.ref.Post(chore(f)) }

func (p *Probe) Post(key, value string) { p.do(func() { p.agent.post("probe/"+key, []byte(value)) }) }
func (p *Probe) Withdraw(key string)    { p.do(func() { p.agent.withdraw("probe/" + key) }) }
func (p *Probe) WhenSeen(done func())   { p.do(func() { p.agent.whenSeen(done) }) }

func (p *Probe) Release() {
	p.do(func() {
		for _, release := range p.releases {
			release()
		}
		p.releases = nil
	})
}

// Has reports whether it has heard just this.
func (p *Probe) Has(want map[string]string) bool { return maps.Equal(p.Heard, want) }

// BacklogBytes is what waits to be written to peers.
func (p *Probe) BacklogBytes() (total int) {
	for _, other := range p.agent.peers {
		if l := other.line; l != nil {
			total += int(l.unwrittenBytes.Load()) + l.unsentBytes
		}
	}
	return total
}
