package actors_test

import (
	"testing"

	"github.com/troupemq/troupe/actors"
)

func TestLossOfATransactedSessionCountsOnce(t *testing.T) {
	r := newSmallRig(t)
	for range 20 { // The order of turns varies.
		r.producer("q").note(note{body: "1", transient: true}, note{body: "2", transient: true}) // They need no read.
		n := r.connect()
		n.consumer("q", 10).ackIn(n.begin(), 1, 2)
		n.lose()
		c := r.consumer("q", 10)
		if c.expect("1!", "2!"); c.got[0].Failures != 1 {
			t.Fatalf("%d failures", c.got[0].Failures)
		}
		c.ackAll()
		c.lose()
	}
}

func TestAckJustBeforeALossIsNoFailure(t *testing.T) {
	r := newSmallRig(t, actors.Setting{MaxDeliveries: 1})
	r.producer("q").send("1", "2")
	n := r.connect()
	n.consumer("q", 2).post(actors.Settle{First: 1, Last: 2, Tx: n.begin()}, actors.CloseSession{})
	r.settle()
	r.holds("q", "1", "2")
}

// An AMQP link closes with nothing seen, so only the ack says that the application has had the message.
func TestAckBeforeACloseAndALossStillMarks(t *testing.T) {
	r := newSmallRig(t)
	r.producer("q").send("1", "2")
	n := r.connect()
	n.consumer("q", 2).post(actors.Settle{First: 1, Last: 1, Tx: n.begin()}, actors.CloseLink{Blameless: true}, actors.CloseSession{})
	r.settle()
	r.consumer("q", 10).expect("1!", "2")
}
