package server

import (
	"container/list"
	"maps"
	"slices"
	"sync"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/fault"
)

// A registry is all that connections share, and so has the package's only lock.
// It lists them in the order of their arrival.
type registry struct {
	mu      sync.Mutex
	conns   list.List
	closed  bool
	onEmpty []func()

	// These are of the connections that have logged in.
	lastNumber uint64
	byNumber   map[uint64]*conn
	byUser     map[string]int
	onGone     map[uint64][]func()
}

// add returns nil once the registry has closed.
func (r *registry) add(c *conn) *list.Element {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil
	}
	return r.conns.PushBack(c)
}

// admit reads the definitions under the lock. Whoever changes them lists the
// connections afterwards, so either it finds this one or this one finds the change.
func (r *registry) admit(c *conn, record *actors.Connection, house House) *fault.Error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := mayStay(record.Login, house.Definitions(), r.byUser[record.User]); err != nil {
		return err
	}
	r.lastNumber++
	record.Connection = r.lastNumber
	if c.entry != nil { // Or else its peer has gone, and only the frames that it left are carried out.
		c.record, r.byNumber[record.Connection] = record, c
		r.byUser[record.User]++
	}
	return nil
}

func (r *registry) list() []actors.Connection {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := make([]actors.Connection, 0, len(r.byNumber))
	for _, number := range slices.Sorted(maps.Keys(r.byNumber)) {
		all = append(all, *r.byNumber[number].record)
	}
	return all
}

func (r *registry) clients() (conns []*conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for e := r.conns.Front(); e != nil; e = e.Next() {
		if c := e.Value.(*conn); c.record != nil && c.isClient() {
			conns = append(conns, c)
		}
	}
	return conns
}

// watch returns nil if there is no such connection. Otherwise its remove returns gone.
func (r *registry) watch(number uint64, gone func()) *conn {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.byNumber[number]
	if c != nil {
		r.onGone[number] = append(r.onGone[number], gone)
	}
	return c
}

// remove returns the functions that are now due to be called.
func (r *registry) remove(c *conn) (due []func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.entry == nil {
		return nil
	}
	r.conns.Remove(c.entry)
	if c.entry = nil; c.record != nil {
		number, user := c.record.Connection, c.record.User
		due = r.onGone[number]
		delete(r.onGone, number)
		delete(r.byNumber, number)
		if r.byUser[user]--; r.byUser[user] == 0 {
			delete(r.byUser, user)
		}
	}
	if r.conns.Len() == 0 {
		due, r.onEmpty = append(due, r.onEmpty...), nil
	}
	return due
}

func (r *registry) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.conns.Len()
}

// close returns the members. If there are any, the last remove returns onEmpty.
func (r *registry) close(onEmpty func()) (conns []*conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	for e := r.conns.Front(); e != nil; e = e.Next() {
		conns = append(conns, e.Value.(*conn))
	}
	if len(conns) > 0 {
		r.onEmpty = append(r.onEmpty, onEmpty)
	}
	return conns
}
