package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/journal/faultproxy"
	"github.com/troupemq/troupe/journal/postgres/pgtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	block    = journal.BlockBytes
	patience = time.Minute
)

var schemas atomic.Int64

// A rig is a store of one test's own.
type rig struct {
	*testing.T
	server *pgtest.Server
	schema string
	log    logged
}

func newRig(t *testing.T, server *pgtest.Server) *rig {
	return &rig{T: t, server: server, schema: fmt.Sprint("store", schemas.Add(1))}
}

func (r *rig) url() string { return r.server.URL() + "&schema=" + r.schema }

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatalf("%v\n%s", err, r.log.String())
	}
}

func (r *rig) wantError(err, kind error, part string) {
	r.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), part) {
		r.Fatalf("got %v, want %v with %q\n%s", err, kind, part, r.log.String())
	}
}

func (r *rig) query(sql string) string {
	r.Helper()
	return r.server.Query(r, "SET search_path = "+r.schema+";"+sql)
}

func (r *rig) await(what string, happened func() bool) {
	r.Helper()
	for limit := time.Now().Add(patience); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			r.Fatalf("waited in vain for %s\n%s", what, r.log.String())
		}
	}
}

func (r *rig) awaitQuery(sql string) {
	r.Helper()
	r.await(sql, func() bool { return r.query(sql) == "t" })
}

func (r *rig) awaitLog(part string) {
	r.Helper()
	r.await(part, func() bool { return strings.Contains(r.log.String(), part) })
}

func (r *rig) try(ctx context.Context, url string, standby bool) (*disk, error) {
	owned, err := Open(ctx, Config{URL: url, Standby: standby, Logger: slog.New(slog.NewTextHandler(&r.log, nil))})
	if err != nil {
		return nil, err
	}
	return owned.(*disk), nil
}

// open takes the store, and gives it a file f.
func (r *rig) open(url string) *disk {
	r.Helper()
	d, err := r.try(r.Context(), url, false)
	r.must(err)
	r.Cleanup(func() { d.Close() })
	r.must(d.Do(journal.Op{Kind: journal.OpAllocate, File: "f", SizeBytes: 1024 * block}))
	return d
}

// standBy returns, once the standby has seen the owner, what waits for its outcome.
func (r *rig) standBy() func() (*disk, error) {
	var d *disk
	var err error
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer cancel()
		d, err = r.try(ctx, r.url(), true)
	}()
	r.Cleanup(func() {
		if <-done; d != nil {
			d.Close()
		}
	})
	r.awaitLog("owner is gone")
	return func() (*disk, error) {
		<-done
		return d, err
	}
}

func write(index int64, fill byte) journal.Op {
	return journal.Op{Kind: journal.OpWrite, File: "f", Offset: index * block, Data: bytes.Repeat([]byte{fill}, block)}
}

// start returns what waits for the outcome.
func start(d journal.Disk, op journal.Op) <-chan error {
	done := make(chan error, 1)
	d.Start(op, func(err error) { done <- err })
	return done
}

// holds checks the first blocks of a file, a byte for each.
func (r *rig) holds(d journal.Disk, file, fills string) {
	r.Helper()
	got := make([]byte, len(fills)*block)
	r.must(d.Do(journal.Op{Kind: journal.OpRead, File: file, Data: got}))
	for i, fill := range []byte(fills) {
		if bytes.Count(got[i*block:][:block], []byte{fill}) != block {
			r.Fatalf("block %d of %s begins with %q, want %q", i, file, got[i*block], fill)
		}
	}
}

type logged struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logged) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logged) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// A relay is the network between a broker and the server.
type relay struct {
	*faultproxy.Proxy
	url string
}

func (r *rig) newRelay() *relay {
	proxy := faultproxy.Start(r, "unix", r.server.Socket())
	return &relay{proxy, fmt.Sprintf("postgres://test@%s/postgres?sslmode=disable&schema=%s", proxy.Address, r.schema)}
}

// sever lasts until Down is cleared.
func (n *relay) sever() {
	n.Down.Store(true)
	n.Cut()
}
