package amqp_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/supervision/seeded"
	"github.com/troupemq/troupe/wire/amqp/codec"
	"github.com/troupemq/troupe/wire/internal/brokertest"
)

// A hasty peer does legal things in any order, and seldom waits for an answer.
type hasty struct {
	*peer
	random       *rand.Rand
	open         []*link
	transactions [][]byte
	attaches     int
}

func pick[T any](h *hasty, choices ...T) T { return choices[h.random.IntN(len(choices))] }

func (h *hasty) write(c codec.Composite) { h.Unread = append(h.Unread, frame(c)...) }

func (h *hasty) attachAny() {
	source, target, browser, presettled := from(""), to(""), from("kept"), from("q")
	source.Source.Dynamic, target.Target.Dynamic, browser.Source.DistributionMode, presettled.SendMode = true, true, "copy", codec.SendSettled
	h.attaches++
	name := fmt.Sprint("s|", h.attaches)
	l, attach := h.attachFrame(pick(h, to("q"), to("t", "topic"), to(""), to("a..b"), from("q"), from("kept"), from("kept"), from("t", "topic"),
		lasting(name), codec.Attach{Name: name, Receiver: true}, source, target, browser, presettled, codec.Attach{Coordinator: &codec.Coordinator{}}))
	h.open = append(h.open, l)
	h.write(attach)
}

func (h *hasty) transaction() []byte {
	if h.declared != nil {
		h.transactions, h.declared = append(h.transactions, h.declared), nil
	}
	if len(h.transactions) == 0 || h.random.IntN(2) == 0 {
		return nil
	}
	return pick(h, h.transactions...)
}

func (h *hasty) use(l *link) {
	switch {
	case l.receiver:
		limit := l.limit // What is on its way may still use it.
		flow := l.flow(pick[uint32](h, 0, 1, 3, 50))
		flow.Drain, l.limit = h.random.IntN(3) == 0, max(l.limit, limit)
		h.write(flow)
	case l.count == l.limit || h.outLimit-h.nextOut < 8:
	case l.reply.Coordinator != nil:
		message := control(&codec.Declare{})
		if tx := h.transaction(); tx != nil {
			message = control(&codec.Discharge{Tx: tx, Fail: pick(h, true, false)})
		}
		l.queue(codec.Transfer{}, message, 99)
	default:
		body, address := pick(h, "short", "short", string(longBytes[:200_000])), pick(h, "q", "topic://t", "$temp.gone")
		l.queue(codec.Transfer{Settled: h.random.IntN(9) == 0, State: codec.State{Tx: h.transaction()}}, text(body, properties(codec.Properties{To: codec.Of(address)})), 100<<10)
	}
	h.flush()
}

func (h *hasty) act() {
	switch n := h.random.IntN(20); {
	case n < 3 || len(h.open) == 0:
		h.attachAny()
	case n < 4:
		i := h.random.IntN(len(h.open))
		h.write(&codec.Detach{Handle: h.open[i].handle, Closed: pick(h, true, false)})
		h.open = slices.Delete(h.open, i, i+1)
	case n < 6: // It never accepts, so that "kept" has to keep all.
		first := h.nextInDelivery - h.random.Uint32N(4)
		state := pick(h, released, failed, codec.State{}, codec.State{Outcome: codec.Modified, Elsewhere: true})
		h.write(&codec.Disposition{Receiver: true, First: first, Last: some(first + h.random.Uint32N(4)), Settled: pick(h, true, false), State: in(h.transaction(), state)})
	case n < 7:
		h.inLimit += h.random.Uint32N(9)
		flow := h.sessionFlow()
		h.write(&flow)
	case n < 8:
		h.DiskHeld = true
	case n < 10:
		h.ReleaseDisk()
	case n < 11:
		h.Advance(brokertest.LazySync)
	case n < 13:
		h.Settle()
	default:
		h.use(pick(h, h.open...))
	}
}

func TestAHastyPeerIsAlwaysAnsweredAndLosesNothing(t *testing.T) {
	seeded.Check(t, func(property *rapid.T) {
		seed := rapid.Uint64().Draw(property, "seed")
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rig{brokertest.New(t, troupe.Config{MemoryLimit: 2 << 20, Settings: []troupe.Setting{{Match: "kept", MaxDeliveries: 1000}}}, seed)}
			r.fill("kept", "a", string(longBytes[:200_000]), "c")
			h := &hasty{peer: r.connectWith(codec.Open{ContainerID: "c"}, 3), random: rand.New(rand.NewPCG(seed, 0))}
			h.InputBytes = pick(h, 700, 64<<10)
			for range 120 {
				h.act()
			}
			for _, l := range h.open {
				h.write(&codec.Detach{Handle: l.handle})
			}
			h.write(&codec.End{})
			h.write(&codec.Close{})
			r.ReleaseDisk()
			r.Advance(10 * time.Second)

			counts := map[string]int{}
			for _, line := range h.lines {
				word, _, _ := strings.Cut(line, " ")
				counts[word]++
			}
			if counts["attach"] != h.attaches || counts["detach"] != h.attaches || !slices.Equal(h.lines[len(h.lines)-2:], []string{"end", "close"}) {
				t.Fatalf("after %d attaches, heard %q; latest error: %v", h.attaches, h.lines, h.err)
			}
			l := r.connect().attached(from("kept"))
			if l.credit(9); len(l.got) != 3 {
				t.Fatalf("what is left is %q", l.lines)
			}
		})
	})
}
