package clientcore

import (
	"context"

	"github.com/troupemq/troupe/supervision"
)

// A World is what a client has in place of TCP and the machine's clock.
// A nil field keeps the real thing.
type World struct {
	Network supervision.Network
	Clock   supervision.Clock
}

type worldKey struct{}

// WithWorld returns a context that makes client.Dial connect within world.
func WithWorld(ctx context.Context, world World) context.Context {
	return context.WithValue(ctx, worldKey{}, world)
}

// WorldFrom returns what [WithWorld] was given, or the zero World.
func WorldFrom(ctx context.Context) World {
	world, _ := ctx.Value(worldKey{}).(World)
	return world
}
