package notify

import (
	"fmt"
	"time"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/actors/clusterinfo"
)

// The notices of a cluster's members, this one included. The Detail of each begins with the member's name.
const (
	MemberJoined      actors.NoticeType = "MEMBER_JOINED"
	MemberUnreachable actors.NoticeType = "MEMBER_UNREACHABLE"
	MemberDraining    actors.NoticeType = "MEMBER_DRAINING"
	MemberDrained     actors.NoticeType = "MEMBER_DRAINED"
	MemberResumed     actors.NoticeType = "MEMBER_RESUMED"
	MemberLeft        actors.NoticeType = "MEMBER_LEFT"
)

// MemberDown is the alert for a member that has been out of reach for memberPatience, which outlasts
// its failover or restart. It is also raised on a member that has reached nobody for that long.
const (
	MemberDown     = "MEMBER_DOWN"
	memberPatience = 10 * time.Second
)

// MemberChange returns what is to be told of a member's change of state, if anything.
func MemberChange(before, now clusterinfo.Member) (_ actors.Notice, told bool) {
	kind, what := MemberJoined, "has joined"
	switch now.State {
	case clusterinfo.Joining:
		return actors.Notice{}, false
	case clusterinfo.Unreachable:
		if kind, what = MemberUnreachable, "is out of reach"; now.LastError != "" {
			what += ": " + now.LastError
		}
	case clusterinfo.Draining:
		kind, what = MemberDraining, "is draining"
	case clusterinfo.Drained:
		kind, what = MemberDrained, "is drained"
	case clusterinfo.Left:
		kind, what = MemberLeft, "has left"
	case clusterinfo.Active:
		if before.State == clusterinfo.Draining || before.State == clusterinfo.Drained {
			kind, what = MemberResumed, "serves again"
		}
	}
	return actors.Notice{Type: kind, Remote: now.Address, Detail: now.Name + " " + what}, true
}

func memberReadings(s clusterinfo.Status, now time.Time) (readings []reading) {
	if s.Self.ID == "" {
		return nil
	}
	for _, m := range append([]clusterinfo.Member{s.Self}, s.Members...) {
		var down time.Duration
		if m.State == clusterinfo.Unreachable || m.State == clusterinfo.Joining {
			down = now.Sub(m.Since)
		}
		key := alertKey{kind: MemberDown, member: m.Name, memberID: m.ID}
		readings = append(readings, reading{key, "", float64(down) / float64(memberPatience), func() string {
			switch m.State {
			case clusterinfo.Joining:
				return fmt.Sprintf("this member has reached no other for %v", down.Round(time.Second))
			case clusterinfo.Unreachable:
				return fmt.Sprintf("the member %q, at %s, has been out of reach for %v", m.Name, m.Address, down.Round(time.Second))
			}
			return fmt.Sprintf("the state of the member %q is %s", m.Name, m.State)
		}})
	}
	return readings
}
