//go:build !linux

package bench

import (
	"context"
	"time"
)

type alarm struct{}

func (*alarm) sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (*alarm) close() {}
