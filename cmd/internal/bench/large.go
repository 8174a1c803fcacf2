package bench

import "context"

const (
	largeMessages  = 10
	largeSizeBytes = 100 << 20
)

// large has all of its traffic share one connection.
func (t *trial) large(ctx context.Context) error {
	if err := t.receiving.Close(); err != nil {
		return err
	}
	t.receiving = t.sending
	return t.besideRoundTrips(ctx, func(ctx context.Context) error {
		elapsed, err := t.stream(ctx, func(context.Context, uint64) error { return nil })
		if err == nil {
			t.result.MBPerS = figure(*rate(t.count*uint64(t.bodies.sizeBytes), elapsed)/1e6, 1)
		}
		return err
	})
}
