package native

import (
	"container/list"
	"sync"

	"github.com/troupemq/troupe/supervision"
)

// A registry is all that connections share, and so has the package's only lock.
// It lists them in the order of their arrival.
type registry struct {
	mu      sync.Mutex
	ports   list.List
	closed  bool
	onEmpty []func()
}

// add returns nil once the registry has closed.
func (r *registry) add(port supervision.Recipient) *list.Element {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil
	}
	return r.ports.PushBack(port)
}

// remove returns the functions that are now due to be called.
func (r *registry) remove(entry *list.Element) (due []func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ports.Remove(entry)
	if r.ports.Len() == 0 {
		due, r.onEmpty = r.onEmpty, nil
	}
	return due
}

func (r *registry) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ports.Len()
}

// close returns the members. If there are any, the last remove returns onEmpty.
func (r *registry) close(onEmpty func()) (ports []supervision.Recipient) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	for e := r.ports.Front(); e != nil; e = e.Next() {
		ports = append(ports, e.Value.(supervision.Recipient))
	}
	if len(ports) > 0 {
		r.onEmpty = append(r.onEmpty, onEmpty)
	}
	return ports
}
