package journal

import (
	"math"
	"time"
)

const (
	// soonDelay lets a file that is being drained run empty, so that it need not be copied.
	soonDelay = 2 * time.Second
	// lateDelay follows any hint at all, since hints may fall short.
	lateDelay = 30 * time.Second
	// hurry divides both while the disk is short of room.
	hurry = 16
	// backgroundPace spaces out the surveys that follow a restart.
	backgroundPace = 50 * time.Millisecond

	never time.Duration = math.MaxInt64
)

// A stage is what is being done with an archive file.
type stage uint8

const (
	resting stage = iota
	surveying
	queued  // for compaction
	copying // from it or onto it
)

// upkeep is what decides when an archive file is surveyed, compacted and dropped.
type upkeep struct {
	stage     stage
	scheduled bool
	surveyAt  time.Duration

	needed []Extent // from its survey, until that is acted on
	// claimedBytes sums the last survey's answers, and freedBytes the hints since.
	// Both count a record once for each holder.
	claimedBytes, freedBytes int64
	weightBytes              int64 // what a copy would take, as of the last survey

	// A file that is found sparse is watched for a while, to see if it is being drained.
	watched      bool
	watchedUntil time.Duration
	watchedBytes int64

	deferred bool // it is to be compacted, when there is time and room
	damaged  bool // so it is never compacted
}

// scheduleState finds the next file to survey.
type scheduleState struct {
	earliest time.Duration // no resting file is due before
	alarm    alarm
	// piling says that the last segment surveyed was mostly needed.
	piling bool
	// frozen says that no survey can be trusted any more.
	frozen bool
}

func (a *journalActor) after(delay time.Duration) time.Duration {
	if a.short() {
		delay /= hurry
	}
	return a.ctx.Elapsed() + delay
}

func (a *journalActor) soon() time.Duration { return a.after(soonDelay) }

// schedule sees to it that a survey of file begins at the given time, or sooner.
func (a *journalActor) schedule(file *segment, at time.Duration) {
	if !file.scheduled || at < file.surveyAt {
		file.scheduled, file.surveyAt = true, at
	}
	a.due.earliest = min(a.due.earliest, file.surveyAt)
}

func (a *journalActor) surveyRange(first, last ID, at time.Duration) {
	for _, file := range overlapping(a.archive, first, last) {
		a.schedule(file, at)
	}
}

// scheduleRecovered makes up for the hints that the last process took with it.
func (a *journalActor) scheduleRecovered() {
	for i, file := range a.archive {
		file.claimedBytes = file.recordBytes
		a.schedule(file, a.soon()+time.Duration(i)*backgroundPace)
	}
}

// rest ends a stage.
func (a *journalActor) rest(file *segment) {
	file.stage, file.needed = resting, nil
	if file.scheduled {
		a.schedule(file, file.surveyAt)
	}
}

// dueFiles returns the file that is most overdue, with the next ones if they are due too.
func (a *journalActor) dueFiles() []*segment {
	d := &a.due
	if d.earliest == never {
		return nil
	}
	now := a.ctx.Elapsed()
	waits := func(i int) bool { return a.archive[i].scheduled && a.archive[i].stage == resting }
	if d.earliest <= now {
		first := 0
		d.earliest = never
		for i, file := range a.archive {
			if waits(i) && file.surveyAt < d.earliest {
				first, d.earliest = i, file.surveyAt
			}
		}
		end := first
		for end < min(len(a.archive), first+maxSurveyFiles) && waits(end) && a.archive[end].surveyAt <= now {
			end++
		}
		if end > first {
			return a.archive[first:end]
		}
	}
	d.alarm.set(a.ctx, d.earliest)
	return nil
}

func (a *journalActor) takeHint(e Extent) {
	for _, file := range overlapping(a.archive, e.First, e.Last) {
		if part, ok := file.share(e); ok {
			file.freedBytes += max(part.SizeBytes, 1)
			a.heedHints(file)
		}
	}
}

func (a *journalActor) heedHints(file *segment) {
	switch {
	case file.freedBytes == 0 || file.stage == surveying:
	case file.freedBytes >= file.claimedBytes:
		a.schedule(file, a.ctx.Elapsed())
	case file.freedBytes >= file.claimedBytes/4:
		a.schedule(file, a.soon())
	default:
		a.schedule(file, a.after(lateDelay))
	}
}

// sparse reports whether a copy of weightBytes would at least halve the file.
func (s *segment) sparse(weightBytes int64) bool {
	if s.compact() {
		return ceilToBlock(headerBytes+weightBytes) <= s.usedBytes()/2
	}
	return weightBytes <= s.sizeBytes/2
}

// conclude acts on a file's survey.
func (a *journalActor) conclude(file *segment) {
	if len(file.needed) == 0 {
		a.due.piling = false
		a.dropFile(file)
		return
	}
	file.weightBytes = file.weigh()
	if file.claimedBytes == 0 {
		file.claimedBytes = file.weightBytes
	}
	if !file.compact() {
		a.due.piling = !file.sparse(file.weightBytes)
	}
	if !a.ripe(file) || !a.queueCompaction(file) {
		a.rest(file)
	}
	a.heedHints(file)
}

// ripe reports whether to compact a file now. If it is too early to tell, it
// arranges another survey.
func (a *journalActor) ripe(file *segment) bool {
	switch {
	case file.damaged:
		return false
	case a.mergeable(reaching(a.archive, file.start.id)):
		return true
	case !file.sparse(file.weightBytes):
		file.watched = false
		return false
	case file.weightBytes <= file.usedBytes()/16 || a.space.full:
		return true
	case file.watched && a.ctx.Elapsed() < file.watchedUntil:
	case file.watched && file.weightBytes > file.watchedBytes*3/4:
		return true
	default:
		file.watched, file.watchedUntil, file.watchedBytes = true, a.soon(), file.weightBytes
	}
	a.schedule(file, file.watchedUntil)
	return false
}
