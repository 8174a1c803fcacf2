package bridge_test

import (
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/bridgeinfo"
	"github.com/troupemq/troupe/journal/faultdisk"
	"github.com/troupemq/troupe/supervision"
	"github.com/troupemq/troupe/wire/internal/brokertest/fleet"
)

// leaveInDoubt stops the bridge when the message "1" is prepared at the sink, and if decided at the source too.
func leaveInDoubt(t *testing.T, pull, decided bool, changes ...func(*twoSites)) *twoSites {
	r := newSites(t, 1, pull, troupe.Config{}, troupe.Config{})
	r.source.Send("out", fleet.Durable("1")...)
	for _, change := range changes {
		change(r)
	}
	if r.bridges == nil {
		r.define()
	}
	r.Until("it is prepared", func() bool { return len(r.sink.Branches()) > 0 && (!decided || len(r.source.Branches()) > 0) })
	r.near.running.Stop()
	r.Cut()
	r.Pass(10 * time.Second)
	if len(r.sink.Branches()) != 1 || (len(r.source.Branches()) == 1) != decided {
		t.Fatalf("the sink has %v, and the source %v", r.sink.Branches(), r.source.Branches())
	}
	return r
}

func TestWhatIsInDoubtFollowsTheSourceOrAnOperator(t *testing.T) {
	const none actors.XAOp = 0
	for name, test := range map[string]struct {
		decided          bool
		atSource, atSink actors.XAOp
		want             []string
	}{
		"undecided":                            {false, none, none, []string{"1"}},
		"decided":                              {true, none, none, []string{"1"}},
		"committed at the source":              {true, actors.XAHeuristicCommit, none, []string{"1"}},
		"rolled back at the source":            {true, actors.XAHeuristicRollback, none, []string{"1"}},
		"committed at the sink":                {true, none, actors.XAHeuristicCommit, []string{"1"}},
		"rolled back at the sink":              {true, none, actors.XAHeuristicRollback, []string{"1"}},
		"undecided, and committed at the sink": {false, none, actors.XAHeuristicCommit, []string{"1", "1"}},
		"thrown away":                          {true, actors.XAHeuristicCommit, actors.XAHeuristicRollback, nil},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, pull bool) {
				r := leaveInDoubt(t, pull, test.decided)
				for s, op := range []actors.XAOp{test.atSource, test.atSink} {
					if at := []*site{r.source, r.sink}[s]; op != none {
						at.Transact(op, at.Branches()[0].Xid)
					}
				}
				r.near.crash()
				r.source.Send("out", fleet.Durable("2")...)
				r.sink.Consume("in").Expect(append(test.want, "2")...)
				r.expectNothingLeft()
				if told := strings.Contains(r.status().LastError, "an operator has"); told != (test.atSource != none || test.atSink != none) {
					t.Errorf("%+v", r.status())
				}
			})
		})
	}
}

func TestWhatIsInDoubtWaitsForTheSameData(t *testing.T) {
	bothWays(t, func(t *testing.T, pull bool) {
		r := leaveInDoubt(t, pull, true)
		original := r.far.Drive
		original.PowerLoss()
		r.far.Drive = faultdisk.New(rand.New(rand.NewPCG(1, 1)))
		r.far.crash()
		r.near.crash()
		r.source.Send("out", fleet.Durable("2")...)
		r.sink.Consume("in").Expect("2")
		if s := r.status(); s.InDoubt != 1 || s.State != bridgeinfo.Running || len(r.near.Branches()) != 1 {
			t.Fatalf("%+v with %v", s, r.near.Branches())
		}

		r.far.Drive = original
		r.far.crash()
		r.sink.Consume("in").Expect("1")
		if r.expectNothingLeft(); r.status().InDoubt != 0 {
			t.Errorf("%+v", r.status())
		}
	})
}

func TestDeletingABridgeSettlesWhatItLeft(t *testing.T) {
	bothWays(t, func(t *testing.T, pull bool) {
		r := leaveInDoubt(t, pull, true)
		r.bridges[0].Paused = true
		r.near.crash()
		r.awaitState(bridgeinfo.Paused, "")
		r.near.running.Set(nil)
		r.sink.Consume("in").Expect("1")
		r.expectNothingLeft()
	})
}

// admit lets in these users, whose password is "secret", and nobody else.
func (s *site) admit(names ...string) {
	defined := actors.Defined{Permissions: []actors.Permission{{Match: "#", Role: "shops", Rights: actors.Read | actors.Write | actors.Create}}}
	for _, name := range names {
		defined.Users = append(defined.Users, actors.User{Name: name, PasswordHash: hashOfSecret(), Roles: []string{"shops"}})
	}
	s.Broker.Actors.Declare(actors.Declaration{Definitions: actors.NewDefinitions(defined)}, supervision.RecipientFunc(func(any) {}))
	s.Pass(100 * time.Millisecond)
}

func TestARefusedLoginIsAStatusAndAnotherUserSettlesNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, pull bool) {
		logIn := func(r *twoSites, login string) {
			r.define(func(b *actors.Bridge) { b.URL = "troupe://" + login + "@far" })
		}
		r := leaveInDoubt(t, pull, true, func(r *twoSites) {
			r.far.admit("ann", "bob")
			logIn(r, "ann:wrong")
			if r.awaitState(bridgeinfo.Retrying, "login refused"); strings.Contains(r.status().LastError+r.Logged.String(), "ann:wrong") {
				t.Errorf("the password shows in %+v", r.status())
			}
			logIn(r, "ann:secret")
		})
		logIn(r, "bob:secret")
		r.near.crash()
		r.awaitState(bridgeinfo.Retrying, "not permitted")
		logIn(r, "ann:secret")
		r.sink.Consume("in").Expect("1")
		r.expectNothingLeft()
	})
}

var hashOfSecret = sync.OnceValue(func() string {
	hash, err := bcrypt.GenerateFromPassword([]byte("secret"), bcrypt.MinCost)
	if err != nil {
		panic(err)
	}
	return string(hash)
})
