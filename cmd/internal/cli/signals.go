package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

var errInterrupted = errors.New("interrupted")

// interruptible returns a context that SIGINT or SIGTERM ends with the cause
// errInterrupted. A second signal ends the process at once.
func interruptible(parent context.Context) context.Context {
	// A closed pipe must be an error to handle, not the end of the process.
	signal.Ignore(syscall.SIGPIPE)
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel(errInterrupted)
		<-signals
		os.Exit(statusFailure)
	}()
	return ctx
}

// withGrace returns a context that outlives parent by a moment, for finishing
// what is under way.
func withGrace(parent context.Context) context.Context {
	const grace = time.Second
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	context.AfterFunc(parent, func() { time.AfterFunc(grace, func() { cancel(context.Cause(parent)) }) })
	return ctx
}

// explain replaces a bare "context canceled" with the reason.
func explain(ctx context.Context, err error) error {
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
