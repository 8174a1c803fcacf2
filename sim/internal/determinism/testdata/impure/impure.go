// Package impure has a finding on each line that wants one, and on no other.
package impure

import (
	"context"
	crypto "crypto/rand"
	"hash/maphash"
	"maps"
	old "math/rand"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

type table map[string]int

type guarded struct {
	sync.Mutex           // want: lock
	pool       sync.Pool // want: pool
	ready      chan int  // want: channel
}

func forbidden(g *guarded, t table, conn net.Conn) {
	_ = time.Now()                                      // want: wall time
	_ = time.Since                                      // want: wall time
	_, _ = context.WithTimeout(context.Background(), 1) // want: wall time
	go g.Lock()                                         // want: goroutine, lock
	g.ready <- 1                                        // want: channel
	<-g.ready                                           // want: channel
	for range g.ready {                                 // want: channel
	}
	select { // want: channel
	default:
	}
	time.Sleep(1)          // want: sleep
	_ = g.pool.Get()       // want: pool
	_ = rand.IntN(2)       // want: global randomness
	_ = old.Int()          // want: global randomness
	_ = crypto.Reader      // want: global randomness
	_ = maphash.MakeSeed() // want: global randomness
	for range t {          // want: map order
	}
	for range maps.Values(t) { // want: map order
	}
	_ = slices.Collect(maps.Keys(t))                                           // want: map order
	_ = slices.SortedFunc(maps.Keys(t), func(string, string) int { return 0 }) // want: map order
	_, _ = os.ReadFile("f")                                                    // want: blocking I/O
	_, _ = conn.Read(nil)                                                      // want: blocking I/O
	_ = syscall.Getpid()                                                       // want: blocking I/O
	_ = t                                                                      // Any order: want: idle marker
}

func generic[M ~map[int]int](m M) {
	for range m { // want: map order
	}
}

func allowed(t table, at time.Time) (sum int) {
	_ = rand.New(rand.NewPCG(1, 2)).IntN(2)
	_ = at.After(at.Add(time.Second))
	_ = slices.Sorted(maps.Keys(t))
	_, _, _ = net.SplitHostPort("a:1")
	_, _ = syscall.EIO, os.ErrNotExist
	for _, n := range t { // Any order: a sum.
		sum += n
	}
	return sum
}
