package actors_test

import (
	"testing"

	"github.com/troupemq/troupe/actors"
)

// passersBy sends one message under each of count identities.
func (r *rig) passersBy(first, count uint64, end func(*producer)) {
	for identity := first; identity < first+count; identity++ {
		end(r.producer("q", func(o *actors.OpenProducer) { o.Identity = identity }).send("passing"))
	}
}

func TestRestartRemembersTheLatestSenders(t *testing.T) {
	for name, history := range map[string]func(*rig, *producer){
		"in a checkpoint": func(r *rig, p *producer) {
			r.passersBy(100, 4096, (*producer).lose)
			p.send("2")
			r.churn()
		},
		"in the window": func(r *rig, p *producer) {
			r.passersBy(100, 4095, (*producer).lose)
			p.send("2")
			r.passersBy(5000, 1, (*producer).lose)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, actors.Config{})
			history(r, r.producer("q", from(1)).send("1"))
			r.crash()
			r.order((*actors.Broker).Purge, "q")
			r.producer("q", from(2)).send("2", "3")
			r.holds("q", "3")
		})
	}
}

func TestKeysOfADeletedQueueDoNotComeBack(t *testing.T) {
	r := newSmallRig(t)
	r.producer("keeps the window").send("open")
	r.producer("q").note(unique(0, 1)...).lose()
	if done := r.order((*actors.Broker).DeleteQueue, "q"); done.Err != nil {
		t.Fatal(done.Err)
	}
	r.producer("q")
	r.crash()
	r.producer("q").note(unique(0, 1)...)
	r.holds("q", "0")
}
