package trace

import (
	"context"
	"log/slog"
	"time"
)

// saveInterval is about how much of the history a crash takes.
const saveInterval = time.Second

// A Writer keeps the files of a history up to date.
type Writer struct {
	// File and Log may each be nil.
	File *File
	Log  *Log
	// RoomForFile and RoomForLog report whether the disk can spare what that may take.
	RoomForFile, RoomForLog func() bool
	Logger                  *slog.Logger

	trouble string // the last error that was logged
}

// Run writes until ctx ends, and then once more, and closes the files.
func (w *Writer) Run(ctx context.Context) {
	ticker := time.NewTicker(saveInterval)
	defer ticker.Stop()
	var linesDue chan struct{}
	if w.Log != nil {
		linesDue = w.Log.Due
	}
	for {
		select {
		case <-linesDue:
			w.writeLog()
		case <-ticker.C:
			w.save()
		case <-ctx.Done():
			if w.Log != nil {
				w.writeLog()
				w.note(w.Log.Close())
			}
			if w.File != nil {
				w.save()
				w.note(w.File.Close())
			}
			return
		}
	}
}

func (w *Writer) writeLog() { w.note(w.Log.Write(w.RoomForLog())) }

func (w *Writer) save() {
	if w.File != nil && w.File.IsBehind() && w.RoomForFile() {
		w.note(w.File.Save())
	}
}

func (w *Writer) note(err error) {
	if err != nil && err.Error() != w.trouble {
		w.trouble = err.Error()
		w.Logger.Warn("traces cannot be written", "cause", w.trouble)
	}
}
