package cluster

import (
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
	"github.com/troupemq/troupe/supervision"
)

// A part is one of the agent's jobs. But for configure, its methods run in the agent's turns, and may use:
//
//	self, draining, config, env, ref    this member, its broker and the agent's own address
//	peers, peer                         the others, by id, each with its postings
//	post, withdraw, postings            this member's side of the board
//	whenSeen, hold                      the two ends of "all have seen and acted on it"
//	linkNetwork                         the way to a peer's native server
type part interface {
	// configure is called before the core starts, and may name the agent's ref in it. What is posted there comes to receive.
	configure(core *actors.Config)
	// start comes before the rest, once the member knows who it is. The peers that it remembers are there, as unreachable.
	start(ctx *supervision.Context)
	// receive gets each message that is not the agent's own, as does every other part. The last is [actors.Stopping].
	receive(ctx *supervision.Context, message any)
	// drainingChanged follows a drain or a resume. A member may also be draining at its start.
	drainingChanged(ctx *supervision.Context)
	// peerChanged says that p is new, or that its incarnation, reachable, draining or left has changed.
	// When it becomes reachable, this comes after the changes to its postings.
	peerChanged(ctx *supervision.Context, p *peer)
	// postingChanged has a nil value for a key that is withdrawn. All that came with it is already in p.postings.
	postingChanged(ctx *supervision.Context, p *peer, key string, value []byte)
	// flush ends each turn, before the postings go out.
	flush(ctx *supervision.Context)
	// describe adds links, totals and conflicts.
	describe(status *clusterinfo.Status)
	// drainBlockers is asked several times a second while the member drains. It is drained while no part has any,
	// so a part that has yet to find out must say that.
	drainBlockers() []clusterinfo.Blocker
}

// idlePart is embedded by a part, for the methods that it has no use for.
type idlePart struct{}

func (idlePart) configure(*actors.Config)                                   {}
func (idlePart) start(*supervision.Context)                                 {}
func (idlePart) receive(*supervision.Context, any)                          {}
func (idlePart) drainingChanged(*supervision.Context)                       {}
func (idlePart) peerChanged(*supervision.Context, *peer)                    {}
func (idlePart) postingChanged(*supervision.Context, *peer, string, []byte) {}
func (idlePart) flush(*supervision.Context)                                 {}
func (idlePart) describe(*clusterinfo.Status)                               {}
func (idlePart) drainBlockers() []clusterinfo.Blocker                       { return nil }
