package actors_test

import (
	"testing"

	"github.com/troupemq/troupe/actors"
)

func TestCommitDoesNotWaitBehindAProducerThatItBlocks(t *testing.T) {
	r := newSmallRig(t, actors.Setting{MaxMessages: 1, WhenFull: actors.Block})
	n := r.connect()
	p := n.producer("q").send("first")
	tx := n.begin()
	p.in(tx).send("in tx")
	r.producer("q").send("blocked")
	n.post(actors.Commit{Request: n.next(), Tx: tx})
	c := r.consumer("q", 10)
	c.ackAll()
	c.expect("first", "in tx")
}
