package bench

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"time"
)

// directoryMiB is the space that the files under dir take.
func directoryMiB(dir string) (*float64, error) {
	var totalBytes int64
	err := filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				totalBytes += allocatedBytes(info)
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // The broker has just removed it.
		}
		return err
	})
	return figure(float64(totalBytes)/(1<<20), 1), err
}

// settle measures the data directory once its size has stood still for a third
// of Options.Settle, or when that is over.
func (t *trial) settle(ctx context.Context) error {
	began := t.enter("settling")
	for changed := began; ; t.moved.Add(1) {
		size, err := directoryMiB(t.dataDir)
		if err != nil {
			return err
		}
		if last := t.result.SettledDiskMiB; last == nil || *last != *size {
			t.result.SettledDiskMiB, changed = size, t.now()
		}
		if t.now()-changed >= t.options.Settle/3 || t.now()-began >= t.options.Settle {
			return nil
		}
		select {
		case <-time.After(min(progressInterval, t.options.Settle/3)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
