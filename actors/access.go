package actors

import (
	"slices"
	"strings"
	"time"

	"github.com/troupemq/troupe/actors/fault"
)

// A Login is who a session or an operator acts for. It never changes; what it may do is looked up each time.
type Login struct {
	// User is empty for whoever got in while the broker had no users.
	User string
	// Trusted is the program that the broker lives in, which may do everything.
	Trusted bool
	// Member is the id of the cluster's member whose link this is, or empty. Such a login is also Trusted.
	Member string
	// Local says that the peer is on this machine.
	Local bool
	// Connection numbers its connection, or is 0.
	Connection uint64
	// Remote is the address of that connection's peer.
	Remote string
}

// A Connection is what operators see of one that has logged in.
type Connection struct {
	*Login
	// Protocol is "native", "amqp" or "stomp".
	Protocol       string
	WebSocket, TLS bool
	Since          time.Time
}

// Credentials are what a peer offers. Subject is that of its verified certificate.
type Credentials struct{ User, Password, Subject, Remote string }

// Host is the login of the program that the broker lives in.
var Host = &Login{Trusted: true, Local: true}

// Rights is a set of things that may be done to an address. The values are stored.
type Rights uint8

// The rights. None implies another.
const (
	Create Rights = 1 << iota
	Read
	Write
	Manage
)

func (r Rights) String() string {
	var names []string
	for i, name := range []string{"create", "read", "write", "manage"} {
		if r&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " and ")
}

// Everything is the pattern that a right over the whole broker is held on.
const Everything = "#"

// Check is the one test of a right, for every protocol and every way to manage.
// The address may be a pattern, all of which one permission must then cover.
func (d *Definitions) Check(who *Login, right Rights, address string) *fault.Error {
	grants, unrestricted := d.grantsOf(who)
	switch {
	case unrestricted:
	case isTemporary(address) && !isPattern(address) && right != Manage, address == ManagementAddress && right == Write:
		return d.CheckAny(who, Create|Read|Write|Manage)
	case address == NotificationAddress && right != Manage:
		return d.Check(who, Manage, address)
	case !slices.ContainsFunc(grants, func(p *Permission) bool { return p.Rights&right != 0 && matches(p.Match, address) }):
		return d.refusal(who, "lacks the right to %v on %.300q", right, address)
	}
	return nil
}

// CheckQueueName is for a new queue of address. It would get what is sent to its name, so a name that
// a permission sets aside for sending or creating, and that leaves address out, takes right as well.
func (d *Definitions) CheckQueueName(who *Login, right Rights, queue, address string) *fault.Error {
	if d.Check(who, right, queue) == nil || !slices.ContainsFunc(d.Permissions, func(p Permission) bool {
		return p.Rights&(Create|Write) != 0 && matches(p.Match, queue) && !matches(p.Match, address)
	}) {
		return nil
	}
	return d.refusal(who, "lacks the right to %v on %.300q, which a permission sets aside; give the queue another name", right, queue)
}

// checkBranch passes the user who started an XA branch, and whoever could decide it as an operator.
func (d *Definitions) checkBranch(who *Login, starter string) *fault.Error {
	if who == nil || who.User == starter && d.User(starter) != nil || d.Check(who, Manage, Everything) == nil {
		return nil
	}
	return d.refusal(who, "did not start this branch, and lacks the right to manage on %q", Everything)
}

// CheckAny passes whoever has one of rights on some address.
func (d *Definitions) CheckAny(who *Login, rights Rights) *fault.Error {
	grants, unrestricted := d.grantsOf(who)
	if unrestricted || slices.ContainsFunc(grants, func(p *Permission) bool { return p.Rights&rights != 0 }) {
		return nil
	}
	if rights == Manage {
		return d.refusal(who, "has the right to manage on no address")
	}
	return d.refusal(who, "has no rights")
}

func (d *Definitions) grantsOf(who *Login) (_ []*Permission, unrestricted bool) {
	if who.Trusted || len(d.Users) == 0 {
		return nil, true
	}
	return d.grants[who.User], false
}

func (d *Definitions) refusal(who *Login, format string, args ...any) *fault.Error {
	if d.User(who.User) == nil {
		return fault.New(fault.Unauthenticated, "the broker has users, and this is none of them; log in")
	}
	return fault.New(fault.Forbidden, "the user %q "+format, append([]any{who.User}, args...)...)
}

// Limits are what a broker holds each of a user's links to. 0 is none.
type Limits struct {
	// ProducerWindowBytes is as in [OpenProducer]. ConsumerWindowBytes bounds what
	// a consumer holds unsettled, but lets it have one message of any size.
	ProducerWindowBytes, ConsumerWindowBytes int64
	// The rates are in messages a second.
	ProducerMaxRate, ConsumerMaxRate float64
}

// tighter takes 0 for no limit.
func tighter[T int64 | float64](a, b T) T {
	if a > 0 && (b <= 0 || a < b) {
		return a
	}
	return b
}

func (l Limits) within(other Limits) Limits {
	return Limits{
		tighter(l.ProducerWindowBytes, other.ProducerWindowBytes), tighter(l.ConsumerWindowBytes, other.ConsumerWindowBytes),
		tighter(l.ProducerMaxRate, other.ProducerMaxRate), tighter(l.ConsumerMaxRate, other.ConsumerMaxRate),
	}
}
