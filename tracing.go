package troupe

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/troupemq/troupe/mgmt/trace"
	"github.com/troupemq/troupe/wire/formats"
)

const (
	largestDefaultTraceSize = 16 << 20
	largestTraceSize        = 1 << 30 // A search reads all of it.
	defaultTraceLogSize     = 64 << 20
)

func (c *Config) completeTracing() error {
	c.TraceSize = cmp.Or(c.TraceSize, min(max(c.MemoryLimit/16, trace.LeastSizeBytes), largestDefaultTraceSize))
	c.TraceLogSize = cmp.Or(c.TraceLogSize, defaultTraceLogSize)
	switch {
	case c.TraceSize != None && (c.TraceSize < trace.LeastSizeBytes || c.TraceSize > largestTraceSize):
		return errors.New("the size of the trace history is from 64KiB to 1GiB, or none")
	case c.TraceLogSize < trace.LeastLogBytes:
		return errors.New("the size of the trace log is at least 64KiB")
	case c.TraceSize == None && c.TraceLog != "":
		return errors.New("a trace log needs a trace history, whose size is none")
	}
	return nil
}

// newHistory returns nil if there is to be none.
func (c Config) newHistory(now time.Time) *trace.History {
	if c.TraceSize == None {
		return nil
	}
	return trace.New(c.TraceSize, now.UnixMilli(), formats.IDs)
}

// loadHistory comes before the journal is opened, so that a newer file is refused with none changed.
func (t *tenure) loadHistory() (_ *trace.History, err error) {
	history, logPath := t.config.newHistory(t.broker.env.Clock.Now()), t.config.TraceLog
	if history == nil {
		return nil, nil
	}
	if t.config.hasDataDir() {
		dir := t.config.DataDir
		logPath = cmp.Or(logPath, filepath.Join(dir, "trace.log"))
		if t.traces.File, err = trace.Keep(history, filepath.Join(dir, "trace.history"), t.broker.env.Clock.Now().UnixMilli()); errors.Is(err, trace.ErrNewer) {
			return nil, err
		} else if err != nil {
			t.config.Logger.Warn("the trace history cannot be read, so this run's will not be saved", "cause", err.Error())
		}
	}
	if logPath != "" {
		t.traces.Log = trace.NewLog(history, logPath, t.config.TraceLogSize)
	}
	return history, nil
}

// keepTraces writes until ctx ends, which is after the actors have stopped.
func (t *tenure) keepTraces(ctx context.Context) {
	t.traces.Logger = t.config.Logger
	t.traces.RoomForFile = func() bool { return t.hasRoomFor(t.config.TraceSize) }
	t.traces.RoomForLog = func() bool { return !t.assembly.Actors.DiskIsLow() && t.hasRoomFor(t.config.TraceLogSize) }
	t.traces.Run(ctx)
}

// hasRoomFor keeps traces from taking any of the space at which producers would wait.
func (t *tenure) hasRoomFor(sizeBytes int64) bool {
	space, err := t.space()
	return err == nil && space.CanSpare(sizeBytes, t.config.MinFreeDisk)
}
