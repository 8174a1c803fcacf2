package postgres

import (
	"errors"
	"strings"
	"testing"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/journal/postgres/pgtest"
)

// These take turns with a server, since they stop it.
func TestOutage(t *testing.T) {
	t.Parallel()
	server := pgtest.New(t, "synchronous_commit=off")
	t.Run("a restart and a crash lose nothing", func(t *testing.T) { ridesOutRestarts(newRig(t, server)) })
	t.Run("a database that went back is not written on", func(t *testing.T) { noticesRewinding(t, server) })
	t.Run("a commit that no replica has is not confirmed", func(t *testing.T) { waitsForTheReplica(newRig(t, server)) })
}

func ridesOutRestarts(r *rig) {
	d := r.open(r.url() + "&lease=1h")
	r.standBy()
	want := ""
	for _, end := range []func(){r.server.Stop, r.server.Crash} {
		stop, confirmed := make(chan struct{}), make(chan error)
		commits := d.commits.Load()
		go func() {
			for {
				select {
				case <-stop:
					confirmed <- nil
					return
				default:
				}
				if len(want) == 1024 {
					<-stop
					continue
				}
				fill := 'a' + byte(len(want)%26)
				if err := d.Do(write(int64(len(want)), fill)); err != nil {
					confirmed <- err
					return
				}
				want += string(rune(fill))
			}
		}()
		r.await("some writes", func() bool { return d.commits.Load() > commits+5 || d.commits.Load() > 1024 || d.Err() != nil })
		end()
		read := start(d, journal.Op{Kind: journal.OpRead, File: "f", Data: make([]byte, block)})
		r.awaitLog("waiting for the database")
		r.server.Start()
		close(stop)
		r.must(errors.Join(<-confirmed, <-read))
		r.await("the proof", d.Held)
		r.holds(d, "f", want)
		r.awaitQuery("SELECT epoch = 1 FROM troupe_store")
	}
}

func noticesRewinding(t *testing.T, server *pgtest.Server) {
	written, idle, young, taken := newRig(t, server), newRig(t, server), newRig(t, server), newRig(t, server)
	network := taken.newRelay()
	writtenDisk, idleDisk, takenDisk := written.open(written.url()+"&lease=1h"), idle.open(idle.url()), taken.open(network.url)
	server.Stop()
	restore := server.Save()
	server.Start()
	youngDisk := young.open(young.url())
	written.must(errors.Join(writtenDisk.Do(write(0, 'a')), takenDisk.Do(write(0, 'a')), idleDisk.Do(journal.Op{Kind: journal.OpSync})))
	standby := written.standBy()
	server.Crash()
	network.sever()
	restore()
	server.Start()

	written.wantError(writtenDisk.Do(write(1, 'b')), ErrRewound, "1 commits of the 2")
	_, err := standby()
	written.wantError(err, ErrRewound, "1 commits, and had 2")
	if got := written.query("SELECT epoch || ' ' || (SELECT count(*) FROM troupe_extents) FROM troupe_store"); got != "1 0" {
		t.Errorf("epoch and extents: %s", got)
	}
	young.wantError(youngDisk.Do(journal.Op{Kind: journal.OpRead, File: "f", Data: make([]byte, block)}), ErrRewound, "tables are gone")
	idle.must(idleDisk.Do(write(0, 'a'))) // It has lost only beats.

	// A new broker cannot know, and its commits must not hide the loss from the old one.
	taken.must(taken.open(taken.url()).Do(write(0, 'c')))
	network.Down.Store(false)
	<-takenDisk.Lost()
	if taken.wantError(takenDisk.Err(), ErrRewound, "took it over with 1 commits"); errors.Is(takenDisk.Err(), journal.ErrFenced) {
		t.Error("a host would stand by")
	}
}

func waitsForTheReplica(r *rig) {
	d := r.open(r.url() + "&lease=1h")
	require := func(replicas string) {
		r.server.Query(r, "ALTER SYSTEM SET synchronous_standby_names = '"+replicas+"'")
		r.query("SELECT pg_reload_conf()")
	}
	require("absent")
	defer require("")
	const waiting = " FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
	r.awaitQuery("SELECT true" + waiting) // a beat
	done := start(d, write(0, 'a'))
	for range 3 {
		pid := r.query("SELECT pid, pg_cancel_backend(pid)" + waiting)
		r.awaitQuery("SELECT true" + waiting + " AND pid::text <> '" + pid + "'")
	}
	if len(done) > 0 || !strings.Contains(r.log.String(), "synchronous replica") {
		r.Fatalf("it did not wait:\n%s", r.log.String())
	}
	require("")
	r.must(<-done)
	r.holds(d, "f", "a")
}
