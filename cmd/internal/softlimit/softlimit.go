// Package softlimit keeps Go's soft memory limit a little above what a broker needs.
//
// Left alone, the collector lets the heap grow to twice what is live, so a spent
// budget for messages would cost double. A fixed limit cures that, but has the
// collector run without pause once connections and queues, which the budget
// does not count, outgrow it. So the limit is worked out anew after each collection.
package softlimit

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// usualExtraBytes is what a broker keeps alive beside its budget.
	usualExtraBytes = 32 << 20
	// slackBytes, with a quarter of the budget, is for garbage and the runtime's own needs.
	slackBytes        = 32 << 20
	leastGarbageBytes = 16 << 20
	// stepBytes makes changes rare, since each one stops the world.
	stepBytes          = 4 << 20
	largestBudgetBytes = 1 << 60 // so that no sum overflows
)

// Follow sets the limit, and adjusts it for the rest of the process's life.
// untouchedBytes of the live heap are never resident, and come on top.
func Follow(budgetBytes, untouchedBytes int64) {
	f := &follower{budgetBytes: min(budgetBytes, largestBudgetBytes), untouchedBytes: untouchedBytes}
	f.adjust()
}

type follower struct {
	budgetBytes, untouchedBytes, limitBytes int64
}

func (f *follower) adjust() {
	used := readUsage()
	used.liveBytes = max(used.liveBytes-f.untouchedBytes, 0)
	if limit := limitFor(f.budgetBytes, used) + f.untouchedBytes; limit != f.limitBytes {
		f.limitBytes = limit
		debug.SetMemoryLimit(limit)
	}
	// The next collection frees this object. With a pointer in it, it shares its block with no other.
	runtime.AddCleanup(new(*byte), (*follower).adjust, f)
}

type usage struct {
	liveBytes, stackBytes int64
	// overheadBytes counts toward the limit and holds no object: stacks, the
	// runtime's tables, and the gaps between objects.
	overheadBytes int64
}

func limitFor(budgetBytes int64, used usage) int64 {
	usual := budgetBytes + usualExtraBytes
	// What is live beyond the usual gets the room that Go gives by default: as much again.
	limit := usual + budgetBytes/4 + slackBytes + 2*max(used.liveBytes+used.stackBytes-usual, 0)
	// A fragmented heap must still leave room for garbage.
	limit = max(limit, used.overheadBytes+used.liveBytes+max(used.liveBytes/8, leastGarbageBytes))
	return (limit + stepBytes - 1) / stepBytes * stepBytes
}

func readUsage() usage {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/heap/stacks:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"},
	}
	metrics.Read(samples)
	value := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	live, stacks, total, released, free, objects := value(0), value(1), value(2), value(3), value(4), value(5)
	return usage{liveBytes: live, stackBytes: stacks, overheadBytes: total - released - free - objects}
}
