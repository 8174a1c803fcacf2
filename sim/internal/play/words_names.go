package play

import (
	"slices"
	"strings"

	"github.com/troupemq/troupe/sim/internal/check"
	"github.com/troupemq/troupe/sim/internal/script"
)

// A name keeps the kind of the first use that reaches the broker. The checkers
// go by the first use that a client tries, so a script must not let the two differ.

// A claim is what a destination would make of a name that is new.
type claim struct{ name, kind string }

type brokerName struct {
	broker int
	name   string
}

type firstUse struct {
	kind    string
	line    int
	settled bool // the broker surely has it
}

// destination returns the next argument. Whether it is valid is left to the broker.
func (a *arguments) destination(what string) string { return a.claim(a.required(what)) }

func (a *arguments) claim(text string) string {
	name, isTopic := strings.CutPrefix(strings.TrimPrefix(text, "queue://"), "topic://")
	address, queue, qualified := strings.Cut(name, "::")
	switch {
	case strings.ContainsAny(address, "*#"):
	case isTopic || qualified && address != queue:
		a.claims = append(a.claims, claim{address, "a topic"})
	default:
		a.claims, qualified = append(a.claims, claim{address, "a queue"}), false
	}
	if qualified {
		a.claims = append(a.claims, claim{queue, "a subscription to " + address})
	}
	for _, c := range a.claims {
		a.refuseShadow(c.name)
		// With no such queue the broker withholds a poison message, which clients cannot tell from losing it.
		if c.name == check.DeadLetters && c.kind != "a queue" {
			a.fail("%s is the queue of dead letters; give a topic or subscription another name", c.name)
		}
	}
	return text
}

// checkClaims refuses a second kind for a name whose first is in doubt.
func (a *arguments) checkClaims() {
	a.checkClustered()
	settles := a.opensSurely()
	for _, c := range a.claims {
		a.checkBridged(c)
		if first, ok := a.uses[brokerName{a.at, c.name}]; ok && first.kind != c.kind {
			if settles = false; !first.settled {
				a.fail("%.40q may or may not be %.60s by now, depending on whether line %d got there first; write it as there, "+
					"or first create it with a subscribe that expects subscribed", c.name, first.kind, first.line)
			}
		}
	}
	for _, c := range a.claims {
		key := brokerName{a.at, c.name}
		if first, ok := a.uses[key]; !ok || settles && !first.settled {
			a.uses[key] = firstUse{c.kind, a.step.Line, settles}
		}
	}
}

// unsettle is for a name that may be deleted. The checkers remember its kind, which the broker does not.
func (a *arguments) unsettle(name string) {
	if first, ok := a.uses[brokerName{a.at, name}]; ok {
		first.settled = false
		a.uses[brokerName{a.at, name}] = first
	}
}

// opensSurely reports whether the step's destination exists once the script has got past it.
func (a *arguments) opensSurely() bool {
	if !slices.Contains([]string{"send", "subscribe", "receive", "declare"}, a.word.Name) {
		return false
	}
	if want := a.step.Expect; want != nil && (want[0].Quoted || want[0].Text == "confirmed" || want[0].Text == "subscribed" || want[0].Text == "declared") {
		return true
	}
	return !a.faulty && script.Join(a.step.Expect) != "refused"
}
