package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/mgmt/config"
)

// A reloader reads the configuration of `troupe serve` again.
type reloader struct {
	flags   *config.Flags
	started config.Config
	level   *slog.LevelVar
	logger  *slog.Logger
}

func (r reloader) reload(ctx context.Context, broker *troupe.Broker) {
	file := r.flags.File(os.LookupEnv)
	if file == "" {
		r.logger.Warn("nothing to reload; the broker was started without --config")
		return
	}
	next, err := r.load(file)
	if err == nil {
		err = broker.Reload(ctx, brokerConfig(next, r.logger))
	}
	if err != nil {
		r.logger.Error("cannot reload, and nothing has changed", "error", err)
		return
	}
	// The new level holds by the time that the outcome is logged, under the more talkative of the two.
	outcome := slog.New(fixedLevel{r.logger.Handler(), min(r.level.Level(), next.LogLevel)})
	r.level.Set(next.LogLevel)
	if keys := r.started.NeedRestart(next); len(keys) > 0 {
		outcome.Warn("these options have changed, but take a restart", "options", strings.Join(keys, ", "))
	}
	outcome.Info("reloaded", "file", file)
}

// fixedLevel overrides a handler's own level.
type fixedLevel struct {
	slog.Handler
	least slog.Level
}

func (h fixedLevel) Enabled(_ context.Context, level slog.Level) bool { return level >= h.least }

// load refuses what would read as empty by accident, since that would remove the users.
func (r reloader) load(file string) (config.Config, error) {
	switch info, err := os.Stat(file); {
	case err != nil:
	case !info.Mode().IsRegular():
		return config.Config{}, fmt.Errorf("%s is not a regular file, so it cannot be read again", file)
	case info.Size() == 0:
		return config.Config{}, errors.New(file + " has no bytes, as if it were still being written; if it is to define nothing, put a comment in it")
	}
	next, err := r.flags.Load(os.LookupEnv)
	if err == nil {
		err = brokerConfig(next, r.logger).Validate()
	}
	return next, err
}
