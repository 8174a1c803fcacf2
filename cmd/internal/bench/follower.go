package bench

import "fmt"

// A follower takes a receiver's messages as they come. A client may run it on its
// reading goroutine, which spares each message a copy, so it must not block.
type follower struct {
	// check gets bytes that are valid only during the call.
	check func(body []byte) error
	// counted is told how many more have been checked.
	counted func(count uint64)

	uncounted uint64
	ended     bool
}

func (f *follower) take(body []byte) error {
	switch {
	case f.ended:
		return fmt.Errorf("a message of %d bytes follows the last that was sent", len(body))
	case string(body) == endMarker:
		f.ended = true
		return nil
	}
	f.uncounted++
	return f.check(body)
}

// endRun follows the messages that have come together.
func (f *follower) endRun() {
	if f.uncounted > 0 {
		f.counted(f.uncounted)
		f.uncounted = 0
	}
}
