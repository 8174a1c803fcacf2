package actors

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
)

// A keySet has duplicate keys, each with the transaction that owns it, or 0. The zero value is ready.
//
// A full window looks up, adds and removes a key for every message. A map takes several
// cache misses for each of those, and this table about one for the first two together.
type keySet struct {
	// Invariant: no empty slot, which has the zero key, lies between a key and its home. The length is zero or a power of two.
	slots  []DuplicateKey
	count  int
	owners map[DuplicateKey]txNumber // but for those with 0
}

const leastKeySlots = 8

// keySeeds keep a sender from choosing keys that crowd together. Nothing walks the slots, so no behaviour depends on them.
var keySeeds = [2]uint64{rand.Uint64(), rand.Uint64()}

func (s *keySet) home(key *DuplicateKey) int {
	high, low := bits.Mul64(binary.LittleEndian.Uint64(key[:])^keySeeds[0], binary.LittleEndian.Uint64(key[8:])^keySeeds[1])
	return int((high ^ low) & uint64(len(s.slots)-1))
}

// find returns where key is, or else belongs.
func (s *keySet) find(key *DuplicateKey) (slot int, found bool) {
	if len(s.slots) == 0 {
		return 0, false
	}
	for slot = s.home(key); s.slots[slot] != (DuplicateKey{}); slot = (slot + 1) & (len(s.slots) - 1) {
		if s.slots[slot] == *key {
			return slot, true
		}
	}
	return slot, false
}

func (s *keySet) get(key DuplicateKey) (owner txNumber, known bool) {
	if _, known = s.find(&key); known && len(s.owners) > 0 {
		owner = s.owners[key]
	}
	return owner, known
}

// set passes over the zero key, which is none.
func (s *keySet) set(key DuplicateKey, owner txNumber) {
	if key == (DuplicateKey{}) {
		return
	}
	if 4*s.count >= 3*len(s.slots) {
		s.resize(max(2*len(s.slots), leastKeySlots))
	}
	if slot, found := s.find(&key); !found {
		s.slots[slot] = key
		s.count++
	}
	s.own(key, owner)
}

func (s *keySet) own(key DuplicateKey, owner txNumber) {
	switch {
	case owner != 0 && s.owners == nil:
		s.owners = map[DuplicateKey]txNumber{key: owner}
	case owner != 0:
		s.owners[key] = owner
	case len(s.owners) > 0:
		delete(s.owners, key)
	}
}

func (s *keySet) remove(key DuplicateKey) {
	gap, found := s.find(&key)
	if !found {
		return
	}
	// Each key behind it moves up, unless that would put it before its home.
	mask := len(s.slots) - 1
	for slot := (gap + 1) & mask; s.slots[slot] != (DuplicateKey{}); slot = (slot + 1) & mask {
		if (slot-s.home(&s.slots[slot]))&mask >= (slot-gap)&mask {
			s.slots[gap], gap = s.slots[slot], slot
		}
	}
	s.slots[gap] = DuplicateKey{}
	s.own(key, 0)
	if s.count--; s.count < len(s.slots)/16 {
		s.resize(len(s.slots) / 2)
	}
}

func (s *keySet) resize(slots int) {
	old := s.slots
	s.slots = make([]DuplicateKey, slots)
	for i := range old {
		if old[i] != (DuplicateKey{}) {
			slot, _ := s.find(&old[i])
			s.slots[slot] = old[i]
		}
	}
}
