package usage

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/words"
)

const (
	// The disk is nearly full if it will be within diskNotice, by a history of at least diskEvidence.
	diskNotice   = time.Hour
	diskEvidence = time.Minute
	// A restart is news for restartNotice, and a prepared branch is overdue after branchPatience.
	restartNotice  = 5 * time.Minute
	branchPatience = 5 * time.Minute
	// namedOfAKind bounds the list of problems, however many queues have one.
	namedOfAKind = 3
)

// health lists first what holds up the whole broker. Every caller hears of that, since its own producers wait too.
func (v View) health() (verdict string, problems []string) {
	s, problems := v.sample, []string{}
	if s.DiskLow {
		problems = append(problems, "The disk is low on space, so all producers are held back. Consume or purge messages, or free some space.")
	}
	if s.MemoryHoldup != 0 && s.MemoryHoldup == s.EarlierHoldup {
		problems = append(problems, "The memory budget is spent, so producers are held back. Consume or purge messages, or raise --memory-limit.")
	}
	critical := len(problems) > 0
	if s.MemoryHoldup != 0 && s.EarlierHoldup != 0 && s.MemoryHoldup != s.EarlierHoldup {
		problems = append(problems, "Producers are slowed by waiting for memory. Consume faster, or raise --memory-limit.")
	}
	problems = slices.Concat(problems, v.ailingReplicas(), v.diskFilling(), v.alerts(), v.fullQueues(), v.restarts(), v.overdueBranches(), v.deadLetters())
	switch {
	case critical:
		return admin.Critical, problems
	case len(problems) > 0:
		return admin.Warning, problems
	}
	return admin.Healthy, []string{}
}

var ailments = map[string]string{
	admin.ReplicaUnreachable: "is out of reach", admin.ReplicaJoining: "is still catching up", admin.ReplicaRepairing: "is being repaired",
}

func (v View) ailingReplicas() (problems []string) {
	for _, r := range v.sample.Replicas {
		if ailment := ailments[r.State]; ailment != "" && v.whole() {
			problems = append(problems, fmt.Sprintf("The replica %q %s, so it could not take over. See `troupe replica list`.", r.Name, ailment))
		}
	}
	return problems
}

func (v View) diskFilling() []string {
	disk := v.sample.Disk
	if !v.whole() || v.sample.DiskLow || disk.SecondsUntilFull == nil || *disk.SecondsUntilFull > diskNotice.Seconds() {
		return nil
	}
	if disk.FreeBytes == 0 { // The journal finds that out at its next write.
		return []string{"The disk has less free space than --min-free-disk, so producers will be held back. Free some space."}
	}
	if disk.WindowSeconds < diskEvidence.Seconds() {
		return nil
	}
	return []string{fmt.Sprintf("The disk will be full in %s at the present rate: %s are left before producers are held back.",
		words.About(*disk.SecondsUntilFull), words.Size(disk.FreeBytes))}
}

func (v View) alerts() []string {
	var ofBroker []string
	var ofQueues []admin.Event
	for _, a := range v.sample.Alerts {
		if a.Queue == "" && v.whole() {
			ofBroker = append(ofBroker, fmt.Sprintf("%s is raised: %s.", a.Type, a.Detail))
		} else if v.sees(a.Address) {
			ofQueues = append(ofQueues, a)
		}
	}
	return append(ofBroker, firstFew(ofQueues, "More alerts on queues are raised", func(a admin.Event) string {
		return fmt.Sprintf("%s is raised for %q: %s.", a.Type, a.Queue, a.Detail)
	})...)
}

// A queue that drops its oldest is meant to be full.
var whileFull = map[actors.WhenFull]string{
	actors.Block: "its producers are held back", actors.Fail: "sends to it are refused", actors.DropNewest: "new messages are dropped",
}

func (v View) fullQueues() []string {
	return firstFew(v.deepest(func(q *Queue) bool { return whileFull[q.whenFull] != "" }), "More queues are at their quota", func(q *Queue) string {
		return fmt.Sprintf("%q is at its quota with %s, so %s.", q.Name, words.Counted(q.MessageCount, "message"), whileFull[q.whenFull])
	})
}

func (v View) deadLetters() []string {
	return firstFew(v.deepest(func(q *Queue) bool { return q.hasDead && q.MessageCount > 0 }), "More queues hold dead letters", func(q *Queue) string {
		return fmt.Sprintf("%q holds %s.", q.Name, words.Counted(q.MessageCount, "dead letter"))
	})
}

func (v View) deepest(wanted func(*Queue) bool) (queues []*Queue) {
	for _, q := range v.queues {
		if wanted(q) {
			queues = append(queues, q)
		}
	}
	sortBy("depth", queues)
	return queues
}

func (v View) restarts() []string {
	var failed []string
	times := map[string]int64{}
	for _, e := range slices.Backward(v.sample.Restarts) {
		actor, seen := fmt.Sprintf("address %q", e.Address), v.sees(e.Address)
		if e.Queue != "" {
			actor, seen = fmt.Sprintf("queue %q", e.Queue), v.whole() || slices.ContainsFunc(v.queues, func(q *Queue) bool { return q.Name == e.Queue })
		}
		if !seen || v.sample.Time.Sub(e.Time) > restartNotice {
			continue
		}
		if times[actor]++; times[actor] == 1 {
			failed = append(failed, actor)
		}
	}
	return firstFew(failed, "More actors have been restarted", func(actor string) string {
		return fmt.Sprintf("The %s has failed and been restarted %s in the last %.0f min. The log has the cause.", actor, words.Counted(times[actor], "time"), restartNotice.Minutes())
	})
}

func (v View) overdueBranches() []string {
	var count int64
	var longest time.Duration
	for _, b := range v.sample.Branches {
		if waited := v.sample.Time.Sub(time.UnixMilli(b.PreparedMillis)); b.Heuristic == 0 && waited >= branchPatience {
			count, longest = count+1, max(longest, waited)
		}
	}
	if count == 0 || !v.whole() {
		return nil
	}
	return []string{fmt.Sprintf("%s waited for an outcome for up to %s. See `troupe tx list`.",
		words.Agreeing(count, "prepared transaction", "has", "have"), words.About(longest.Seconds()))}
}

func firstFew[T any](items []T, more string, sentence func(T) string) (sentences []string) {
	for _, item := range items[:min(len(items), namedOfAKind)] {
		sentences = append(sentences, sentence(item))
	}
	if rest := len(items) - namedOfAKind; rest > 0 {
		sentences = append(sentences, fmt.Sprintf("%s: %s.", more, humanize.Comma(int64(rest))))
	}
	return sentences
}
