package soak

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
)

// patience is how long a message may take to arrive. With the rate, it bounds an account.
const patience = 3 * time.Minute

// bodyOf is a message's number, and then noise that depends on it and on the lane.
func bodyOf(lane string, number uint64, sizeBytes int) []byte {
	body := binary.BigEndian.AppendUint64(make([]byte, 0, sizeBytes+8), number)
	for noise := rand.NewPCG(xxhash.Sum64String(lane), number); len(body) < sizeBytes; {
		body = binary.BigEndian.AppendUint64(body, noise.Uint64())
	}
	return body[:sizeBytes]
}

// An account follows a lane's messages to one reader. Nothing is ever sent twice, and the
// reader takes one message at a time, so one that is not open must not arrive.
type account struct {
	lane      string
	sizeBytes int

	mutex sync.Mutex
	open  map[uint64]*entry
	acked int
}

type entry struct {
	sent time.Time
	// A message is owed from its confirm until an ack is attempted.
	confirmed, arrived bool
}

func (e *entry) owed() bool { return e.confirmed && !e.arrived }

func newAccount(lane string, sizeBytes int) *account {
	return &account{lane: lane, sizeBytes: sizeBytes, open: map[uint64]*entry{}}
}

func (a *account) sending(number uint64, now time.Time) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.open[number] = &entry{sent: now}
}

func (a *account) confirmed(number uint64) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if e := a.open[number]; e != nil { // The reader may have been quicker.
		e.confirmed = true
	}
}

// arrived comes just before the ack.
func (a *account) arrived(body []byte) (number uint64, err error) {
	if len(body) != a.sizeBytes {
		return 0, fmt.Errorf("damaged: a body has %d bytes, and not %d", len(body), a.sizeBytes)
	}
	number = binary.BigEndian.Uint64(body)
	if !bytes.Equal(body, bodyOf(a.lane, number, a.sizeBytes)) {
		return 0, fmt.Errorf("damaged: message %d", number)
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.open[number] == nil {
		return 0, fmt.Errorf("not due: message %d is back after its confirmed ack, or was never meant for this reader", number)
	}
	a.open[number].arrived = true
	return number, nil
}

func (a *account) ackConfirmed(number uint64) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	delete(a.open, number)
	a.acked++
}

// audit forgets what was sent before the limit, and objects if any of that is still owed.
func (a *account) audit(limit time.Time) (err error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for number, e := range a.open {
		if e.sent.Before(limit) {
			if delete(a.open, number); e.owed() {
				err = fmt.Errorf("lost: message %d, sent at %s and confirmed", number, e.sent.Format(time.TimeOnly))
			}
		}
	}
	return err
}

func (a *account) totals() (acked, owed int) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, e := range a.open {
		if e.owed() {
			owed++
		}
	}
	return a.acked, owed
}
