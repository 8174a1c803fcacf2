package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"time"
	"unsafe"
)

const (
	blockBytes    = 4 << 10
	diskFileBytes = 16 << 20
)

// measureDisk times synced writes, one at a time, over a file of zeros. Such a
// write changes no metadata, so it is the best that a journal can get.
func measureDisk(ctx context.Context, dir string, writeBytes int, options Options) (result Result, err error) {
	path := filepath.Join(dir, "disk")
	if err := writeZeros(path); err != nil {
		return result, err
	}
	file, direct, err := openDirect(path)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()

	block := alignedBlock(writeBytes)
	write := func(number uint64) error {
		if _, err := file.WriteAt(block, int64(number)*int64(writeBytes)%diskFileBytes); err != nil || direct {
			return err
		}
		return file.Sync()
	}
	if options.Warmup > 0 {
		if _, err := timeWrites(ctx, write, limit{time: options.Warmup}, options.reporter("warming up")); err != nil {
			return result, err
		}
	}
	result, err = timeWrites(ctx, write, options.limit(limit{time: defaultTime}), options.reporter("writing"))
	if err != nil {
		return result, err
	}
	result.SizeBytes, result.DirectIO = writeBytes, &direct
	result.MBPerS = figure(*result.WritesPerS*float64(writeBytes)/1e6, 1)
	return result, nil
}

func timeWrites(ctx context.Context, write func(uint64) error, until limit, report func(uint64)) (Result, error) {
	times, start := newLatencies(), time.Now()
	var count uint64
	var elapsed, reported time.Duration
	for count == 0 || !until.reached(count, elapsed) {
		if err := errors.Join(context.Cause(ctx), write(count)); err != nil {
			return Result{}, err
		}
		now := time.Since(start)
		times.record(now - elapsed)
		count, elapsed = count+1, now
		if now-reported >= progressInterval {
			report(count)
			reported = now
		}
	}
	result := Result{Seconds: figure(elapsed.Seconds(), 2), WritesPerS: rate(count, elapsed)}
	result.WriteP50US, result.WriteP99US = times.percentiles()
	return result, nil
}

func writeZeros(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = file.Write(make([]byte, diskFileBytes))
	return errors.Join(err, file.Sync(), file.Close())
}

// alignedBlock returns random bytes at an address that direct I/O accepts.
func alignedBlock(sizeBytes int) []byte {
	space := make([]byte, sizeBytes+blockBytes)
	_, _ = rand.Read(space) // It never fails.
	return space[-uintptr(unsafe.Pointer(&space[0]))%blockBytes:][:sizeBytes]
}
