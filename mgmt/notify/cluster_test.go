package notify

import (
	"log/slog"
	"testing"
	"time"

	"github.com/troupemq/troupe/actors/clusterinfo"
)

func TestAMemberThatStaysAwayRaisesAnAlert(t *testing.T) {
	began := time.Now()
	m := &Monitor{Notices: NewHub(time.Now), Logger: slog.New(slog.DiscardHandler)}
	look := func(after time.Duration, self clusterinfo.State, raised int, others ...clusterinfo.State) {
		t.Helper()
		s := clusterinfo.Status{Self: clusterinfo.Member{Name: "a", ID: "1", State: self, Since: began}}
		for _, state := range others {
			s.Members = append(s.Members, clusterinfo.Member{Name: "b", ID: "2", Address: "b:7946", State: state, Since: began})
		}
		if m.judge(memberReadings(s, began.Add(after))); m.Raised()[MemberDown] != raised {
			t.Fatalf("%s and %v for %v: %v", self, others, after, m.Alerts())
		}
	}
	look(time.Hour, clusterinfo.Active, 0, clusterinfo.Left)
	look(memberPatience-time.Second, clusterinfo.Active, 0, clusterinfo.Unreachable)
	look(memberPatience, clusterinfo.Active, 1, clusterinfo.Unreachable)
	if got := m.Alerts()[0].Detail; got != `the member "b", at b:7946, has been out of reach for 10s` {
		t.Error(got)
	}
	look(time.Hour, clusterinfo.Active, 0)
	if last := m.Events()[1]; last.Type != MemberDown+Cleared || last.Detail != `the member "b" is forgotten` {
		t.Errorf("got %+v", last)
	}
	look(memberPatience, clusterinfo.Joining, 1)
}
