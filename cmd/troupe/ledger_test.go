package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/troupemq/troupe/wire/client"
)

const crashProducers = 3

// A ticket names a message. Each is sent once, whether or not it is confirmed.
type ticket struct{ producer, sequence uint32 }

var filler = func() []byte {
	random := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	return random
}()

// body is mostly small, and now and then spans frames and journal records.
func (k ticket) body() []byte {
	random := rand.New(rand.NewPCG(uint64(k.producer), uint64(k.sequence)))
	sizeBytes := random.IntN(1000)
	if random.IntN(400) == 0 {
		sizeBytes = random.IntN(2 << 20)
	}
	body := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, k.producer), k.sequence)
	return append(body, filler[random.IntN(1<<20):][:sizeBytes]...)
}

// A history is what the clients know of one message.
type history struct {
	confirmed             bool
	seen                  bool
	id                    uint64
	ackSent, ackConfirmed bool
}

// A ledger holds the broker to its promises across crashes.
type ledger struct {
	mutex    sync.Mutex
	messages [crashProducers][]history
	// One past the highest sequence that was delivered: ever, and since the broker started.
	ever, sinceStart [crashProducers]uint32
	repeats          int
}

func (l *ledger) issue(producer uint32) ticket {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.messages[producer] = append(l.messages[producer], history{})
	return ticket{producer, uint32(len(l.messages[producer]) - 1)}
}

func (l *ledger) note(change func(*history), tickets ...ticket) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, k := range tickets {
		change(&l.messages[k.producer][k.sequence])
	}
}

func confirmed(h *history)    { h.confirmed = true }
func ackSent(h *history)      { h.ackSent = true }
func ackConfirmed(h *history) { h.ackConfirmed = true }

func (l *ledger) restarted() { l.sinceStart = [crashProducers]uint32{} }

func (l *ledger) delivered(d *client.Delivery) (k ticket, err error) {
	if len(d.Body) >= 8 {
		k = ticket{binary.BigEndian.Uint32(d.Body), binary.BigEndian.Uint32(d.Body[4:])}
	}
	intact := bytes.Equal(d.Body, k.body())
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !intact || k.producer >= crashProducers || int(k.sequence) >= len(l.messages[k.producer]) {
		return k, fmt.Errorf("%+v is damaged or was never sent", k)
	}
	h := &l.messages[k.producer][k.sequence]
	switch {
	case h.ackConfirmed:
		return k, fmt.Errorf("%+v came back after a confirmed ack", k)
	case h.seen && !d.Redelivered:
		return k, fmt.Errorf("%+v came again and is not marked redelivered", k)
	case h.seen && h.id != d.ID:
		return k, fmt.Errorf("%+v changed its id from %d to %d", k, h.id, d.ID)
	case k.sequence < l.sinceStart[k.producer], !h.seen && k.sequence < l.ever[k.producer]:
		return k, fmt.Errorf("%+v is out of order", k)
	case h.seen:
		l.repeats++
	}
	h.seen, h.id = true, d.ID
	l.sinceStart[k.producer], l.ever[k.producer] = k.sequence+1, max(l.ever[k.producer], k.sequence+1)
	return k, nil
}

// audit is for when the queue is empty. Having been seen is not enough: only an ack may remove a message.
func (l *ledger) audit() (confirmedCount, inDoubt int, err error) {
	for producer, histories := range l.messages {
		for sequence, h := range histories {
			switch {
			case !h.confirmed:
				inDoubt++
			case !h.ackSent:
				return 0, 0, fmt.Errorf("%+v was confirmed and is lost", ticket{uint32(producer), uint32(sequence)})
			default:
				confirmedCount++
			}
		}
	}
	return confirmedCount, inDoubt, nil
}

func TestTheLedgerCatchesEachBrokenPromise(t *testing.T) {
	// A digit delivers that message, r restarts, m marks what follows, a confirms acks for both, x damages.
	for script, want := range map[string]string{
		"01rm01a": "", "01": "lost", "10": "out of order", "1r0": "out of order", "0m0": "out of order",
		"0r0": "not marked", "01arm1": "after a confirmed ack", "x0": "damaged", "2": "never sent",
	} {
		l := &ledger{}
		both := []ticket{l.issue(0), l.issue(0)}
		l.note(confirmed, both...)
		var marked bool
		var extra []byte
		var err error
		for i := 0; i < len(script) && err == nil; i++ {
			switch script[i] {
			case 'r':
				l.restarted()
			case 'm':
				marked = true
			case 'x':
				extra = []byte{0}
			case 'a':
				l.note(ackSent, both...)
				l.note(ackConfirmed, both...)
			default:
				body := append(ticket{0, uint32(script[i] - '0')}.body(), extra...)
				_, err = l.delivered(&client.Delivery{Message: client.Message{Body: body}, Redelivered: marked})
			}
		}
		if err == nil {
			_, _, err = l.audit()
		}
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", script, err, want)
		}
	}
}
