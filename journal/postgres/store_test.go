package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/troupemq/troupe/journal"
	"github.com/troupemq/troupe/journal/faultproxy"
	"github.com/troupemq/troupe/journal/postgres/pgtest"
)

// These share a server, whose default is not to wait for the disk.
func TestStore(t *testing.T) {
	t.Parallel()
	server := pgtest.New(t, "synchronous_commit=off")
	var tests sync.WaitGroup // They mostly wait, so all run at once.
	defer tests.Wait()
	for name, test := range map[string]func(*rig){
		"behaves as the disk in memory":                  behavesAsTheDiskInMemory,
		"frees dead bytes":                               freesDeadBytes,
		"commits synchronously":                          commitsSynchronously,
		"refuses tables that are not its own":            refusesOtherTables,
		"needs only a schema, and keeps the password":    needsOnlyASchema,
		"is locked while in use":                         isLockedWhileInUse,
		"has one owner of many that start at once":       hasOneOwner,
		"passes to a standby when the owner is cut off":  passesOnWhenCutOff,
		"passes to a standby from a frozen transaction":  passesOnWhenFrozen,
		"checks the epoch in each write and read":        checksTheEpoch,
		"carries out a commit in doubt exactly once":     settlesDoubt,
		"gives up on a silent server only when told":     givesUpWhenTold,
		"fails when it may no longer write":              failsWithoutPrivilege,
		"is viewed at one moment, and created or undone": isViewedAndCreated,
	} {
		tests.Go(func() { t.Run(name, func(t *testing.T) { test(newRig(t, server)) }) })
	}
}

func behavesAsTheDiskInMemory(r *rig) {
	const fileBlocks = 12
	random, model, d := rand.New(rand.NewPCG(1, 2)), journal.NewMemoryDisk(), r.open(r.url())
	r.must(d.Do(journal.Op{Kind: journal.OpRemove, File: "f"}))
	name := func() string { return string(rune('a' + random.IntN(3))) }
	for round := range 100 {
		var pending []<-chan error
		var wanted []error
		for range 1 + random.IntN(8) { // They may share a commit.
			op := journal.Op{Kind: journal.OpWrite, File: name()}
			switch random.IntN(12) {
			case 0, 1, 2:
				op.Kind, op.SizeBytes = journal.OpAllocate, fileBlocks*block
			case 3:
				op.Kind, op.To = journal.OpRename, name()
			case 4:
				op.Kind = journal.OpRemove
			default:
				first := random.IntN(fileBlocks)
				op.Offset, op.Data = int64(first*block), make([]byte, (1+random.IntN(fileBlocks-first))*block)
				for i := range random.IntN(2) * random.IntN(len(op.Data)+1) {
					op.Data[i] = byte(round + i%251)
				}
			}
			pending, wanted = append(pending, start(d, op)), append(wanted, model.Do(op))
		}
		for i, done := range pending {
			if err := <-done; !errors.Is(err, wanted[i]) {
				r.Fatalf("round %d: got %v, want %v", round, err, wanted[i])
			}
		}
		if round%10 == 9 {
			r.must(d.Close())
			var err error
			d, err = r.try(r.Context(), r.url(), false)
			r.must(err)
		}
		files, _ := model.List()
		if got, err := d.List(); err != nil || !slices.Equal(got, files) {
			r.Fatalf("round %d: files %v (%v), want %v", round, got, err, files)
		}
		for _, f := range files {
			offset, size := random.Int64N(fileBlocks)*block, (1+random.IntN(fileBlocks))*block
			got, want := bytes.Repeat([]byte{1}, size), make([]byte, size)
			r.must(d.Do(journal.Op{Kind: journal.OpRead, File: f.Name, Offset: offset, Data: got}))
			r.must(model.Do(journal.Op{Kind: journal.OpRead, File: f.Name, Offset: offset, Data: want}))
			if !bytes.Equal(got, want) {
				r.Fatalf("round %d: %s differs in %d bytes from %d", round, f.Name, size, offset)
			}
		}
	}
	r.must(d.Close())
	r.wantError(d.Do(write(0, 1)), fs.ErrClosed, "")
}

func freesDeadBytes(r *rig) {
	d := r.open(r.url())
	stores := func(sizeBytes int, ops ...journal.Op) {
		r.Helper()
		for _, op := range ops {
			r.must(d.Do(op))
		}
		if got := r.query("SELECT coalesce(sum(length(data)), 0) FROM troupe_extents"); got != fmt.Sprint(sizeBytes) {
			r.Fatalf("%s bytes are stored, want %d", got, sizeBytes)
		}
	}
	padded := write(1, 0)
	copy(padded.Data, "short")
	stores(block+len("short"), write(0, 'a'), write(0, 'b'), padded)
	stores(0, journal.Op{Kind: journal.OpRename, File: "f", To: "g", Recycle: true})
	r.holds(d, "g", "\x00\x00")
	stores(block, journal.Op{Kind: journal.OpRename, File: "g", To: "f"}, write(1023, 'c'))
	r.wantError(d.Do(write(1024, 'd')), fs.ErrInvalid, "")
	stores(0, journal.Op{Kind: journal.OpAllocate, File: "g", SizeBytes: block}, journal.Op{Kind: journal.OpRename, File: "g", To: "f"})
	stores(0, write(0, 'e'), journal.Op{Kind: journal.OpRemove, File: "f"})
}

func commitsSynchronously(r *rig) {
	for asked, want := range map[string]string{"": "on", "&synchronous_commit=local": "on", "&synchronous_commit=remote_apply": "remote_apply"} {
		d := r.open(r.url() + asked)
		r.query("ALTER TABLE troupe_extents ADD IF NOT EXISTS mode text DEFAULT current_setting('synchronous_commit')")
		r.must(d.Do(write(0, 'a')))
		if got := r.query("SELECT mode FROM troupe_extents"); got != want {
			r.Errorf("with %q synchronous_commit is %s, want %s", asked, got, want)
		}
		r.must(d.Close())
	}
}

func refusesOtherTables(r *rig) {
	r.must(r.open(r.url()).Close())
	for _, c := range []struct {
		change, part string
		kind         error
	}{
		{"UPDATE troupe_store SET version = 2; ALTER TABLE troupe_store ALTER epoch TYPE text", "version 2", journal.ErrNewerFormat},
		{"ALTER TABLE troupe_store RENAME version TO edition", "not one that Troupe made", nil},
		{"DELETE FROM troupe_store", "0 rows", nil},
		{"ALTER TABLE troupe_store RENAME TO other", "already exists", nil},
	} {
		r.query(c.change)
		dump := func() string { return r.query("SELECT schema_to_xml('" + r.schema + "', true, false, '')") }
		before := dump()
		for _, standby := range []bool{false, true} {
			_, err := r.try(r.Context(), r.url(), standby)
			r.wantError(err, c.kind, c.part)
		}
		if after := dump(); after != before {
			r.Errorf("after %s the store changed from %s to %s", c.change, before, after)
		}
	}
}

func needsOnlyASchema(r *rig) {
	r.query(fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD 'hunter2@'", r.schema))
	url, said := r.server.URLFor(r.schema+":hunter2%40")+"&schema="+r.schema, ""
	for bad, part := range map[string]string{
		url: "permission denied",
		strings.Replace(url, "hunter2", "hunter22", 1):     "password authentication failed",
		strings.Replace(url, "/postgres?", "/nothing?", 1): "does not exist",
	} {
		for _, standby := range []bool{false, true} {
			_, err := r.try(r.Context(), bad, standby)
			r.wantError(err, nil, part)
			said += err.Error()
		}
	}
	r.query(fmt.Sprintf("CREATE SCHEMA %[1]s AUTHORIZATION %[1]s", r.schema))
	d := r.open(url)
	r.must(d.Do(write(0, 'a')))

	r.query(fmt.Sprintf("ALTER ROLE %s NOLOGIN", r.schema))
	r.query(fmt.Sprintf("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '%s'", r.schema))
	r.awaitLog("not permitted to log in")
	r.query(fmt.Sprintf("ALTER ROLE %s LOGIN", r.schema))
	r.holds(d, "f", "a")
	if said += r.log.String() + d.Path("f"); strings.Contains(said, "hunter2") {
		r.Errorf("the password is in %s", said)
	}
}

func isLockedWhileInUse(r *rig) {
	first := r.open(r.url() + "&lease=1m")
	_, err := r.try(r.Context(), r.url(), false)
	r.wantError(err, journal.ErrLocked, "--standby")

	ctx, cancel := context.WithCancelCause(r.Context())
	cancel(fs.ErrClosed)
	_, err = r.try(ctx, r.url(), true)
	r.wantError(err, fs.ErrClosed, "")

	outcome := r.standBy()
	r.awaitQuery("SELECT beats > 4 AND epoch = 1 FROM troupe_store") // It is idle, and keeps the store.
	r.must(first.Do(write(0, 'a')))
	r.await("the proof", first.Held) // A disk that stalls for a second would fail a single look.
	r.must(first.Err())
	if r.must(first.Close()); first.Held() {
		r.Error("held after Close")
	}
	second, err := outcome()
	r.must(err)
	r.holds(second, "f", "a")
}

func hasOneOwner(r *rig) {
	outcomes := make(chan error)
	for range 4 {
		go func() {
			d, err := r.try(r.Context(), r.url()+"&lease=1m", false)
			if err == nil {
				r.Cleanup(func() { d.Close() })
			}
			outcomes <- err
		}()
	}
	owners := 0
	for range 4 {
		if err := <-outcomes; err == nil {
			owners++
		} else if !errors.Is(err, journal.ErrLocked) {
			r.Error(err)
		}
	}
	if owners != 1 {
		r.Errorf("%d owners", owners)
	}
}

// The lease is longer than the test may take.
func passesOnWhenCutOff(r *rig) {
	network := r.newRelay()
	old := r.open(network.url + "&lease=1h")
	r.must(old.Do(write(0, 'a')))
	outcome := r.standBy()
	network.sever()
	r.takesOver(network, old, outcome, start(old, write(1, 'x')))
}

func passesOnWhenFrozen(r *rig) {
	network := r.newRelay()
	old := r.open(network.url + "&lease=1s")
	r.must(old.Do(write(0, 'a')))
	network.FailOnce("xxxx", faultproxy.StopHalfway, func() { network.Down.Store(true) })
	late := start(old, write(1, 'x'))
	r.await("the fault", network.Down.Load)
	r.takesOver(network, old, r.standBy(), late)
}

func (r *rig) takesOver(network *relay, old *disk, outcome func() (*disk, error), late <-chan error) {
	next, err := outcome()
	r.must(err)
	if old.Held() {
		r.Error("two hold the store")
	}
	r.must(next.Do(write(2, 'b')))
	network.Down.Store(false)
	r.wantError(<-late, journal.ErrFenced, "took it over, in epoch 2")
	<-old.Lost()
	r.wantError(old.Err(), journal.ErrFenced, "")
	r.must(old.Close())
	r.must(next.Do(write(3, 'c')))
	r.holds(next, "f", "a\x00bc")
}

// The old owner keeps its sessions, as when the new one may not end them.
func checksTheEpoch(r *rig) {
	for _, op := range []journal.Op{write(0, 'x'), {Kind: journal.OpRemove, File: "f"}, {Kind: journal.OpRead, File: "f", Data: make([]byte, block)}} {
		d := r.open(r.url())
		r.holds(d, "f", "\x00")
		r.query("UPDATE troupe_store SET epoch = epoch + 1, owner = 0, inherited = commits")
		r.wantError(d.Do(op), journal.ErrFenced, "")
		_, err := d.List()
		r.wantError(err, journal.ErrFenced, "")
		if got := r.query("SELECT count(*) || ' ' || (SELECT count(*) FROM troupe_extents) FROM troupe_files"); got != "1 0" || d.Held() {
			r.Errorf("after a %v, files and extents: %s", op.Kind, got)
		}
	}
}

func settlesDoubt(r *rig) {
	network := r.newRelay()
	d := r.open(network.url + "&lease=1s")
	r.must(d.Do(write(0, 'a')))
	// A second try of what had landed would be counted.
	r.query(`CREATE TABLE made (name text);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO made VALUES (new.name); RETURN new; END';
		CREATE TRIGGER note BEFORE INSERT ON troupe_files FOR EACH ROW EXECUTE FUNCTION note()`)
	from := "f"
	for _, f := range []faultproxy.Fault{faultproxy.LoseRequest, faultproxy.LoseReply, faultproxy.StopHalfway} {
		to, sprung := fmt.Sprint("renamed-", f), make(chan struct{})
		network.FailOnce(to, f, func() { close(sprung) })
		r.must(d.Do(journal.Op{Kind: journal.OpRename, File: from, To: to}))
		<-sprung
		r.holds(d, to, "a")
		from = to
	}
	if got := r.query("SELECT string_agg(name, ' ' ORDER BY name) FROM made"); got != "renamed-1 renamed-2 renamed-3" {
		r.Errorf("made %s", got)
	}
}

func givesUpWhenTold(r *rig) {
	network := r.newRelay()
	d := r.open(network.url)
	network.sever()
	written, read := start(d, write(0, 'a')), start(d, journal.Op{Kind: journal.OpRead, File: "f", Data: make([]byte, block)})
	r.awaitLog("waiting for the database")
	if d.Err() != nil || len(written)+len(read) > 0 {
		r.Fatalf("it did not wait: %v", d.Err())
	}
	d.StopWaiting()
	r.wantError(<-written, nil, "gave up")
	r.wantError(<-read, nil, "gave up")
}

func failsWithoutPrivilege(r *rig) {
	r.query(fmt.Sprintf("CREATE ROLE %[1]s LOGIN PASSWORD 'p'; CREATE SCHEMA %[1]s AUTHORIZATION %[1]s", r.schema))
	d := r.open(r.server.URLFor(r.schema+":p") + "&schema=" + r.schema)
	r.query("REVOKE INSERT ON troupe_extents FROM " + r.schema)
	r.wantError(d.Do(write(0, 'a')), nil, "permission denied")
	if <-d.Lost(); errors.Is(d.Err(), journal.ErrFenced) {
		r.Errorf("a host would stand by after %v", d.Err())
	}
}

func isViewedAndCreated(r *rig) {
	r.wantError(View(r.Context(), r.url(), nil), journal.ErrNotJournal, r.schema)
	fill := func(outcome error) error {
		return Create(r.Context(), r.url(), func(d journal.Disk) error {
			return errors.Join(d.Do(journal.Op{Kind: journal.OpAllocate, File: "f", SizeBytes: block}), d.Do(write(0, 'a')), outcome)
		})
	}
	r.wantError(fill(fs.ErrInvalid), fs.ErrInvalid, "")
	r.must(fill(nil))
	r.wantError(fill(nil), nil, "not empty")

	d := r.open(r.url())
	r.must(View(r.Context(), r.url(), func(v journal.Disk) error {
		r.must(d.Do(journal.Op{Kind: journal.OpRemove, File: "f"}))
		r.holds(v, "f", "a")
		r.wantError(v.Do(write(0, 'b')), fs.ErrPermission, "")
		return nil
	}))
}
