package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/cmd/internal/trim"
	"github.com/troupemq/troupe/mgmt/config"
	"github.com/troupemq/troupe/paging"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "serve", Short: "Run a broker", Args: arguments(0),
		Long: `Run a broker until SIGTERM or SIGINT. It logs to standard error.
SIGHUP has it read the YAML file again.

To survive the loss of a machine, run a second broker with --standby on the same
--data or database, or a group of three with --node and --replicas.

Each flag is also a variable and a key in the YAML file: --memory-limit is
TROUPE_MEMORY_LIMIT and memory_limit. Flag beats variable beats file.`,
	}
	flags := config.AddFlags(cmd.Flags())
	cmd.PreRunE = func(*cobra.Command, []string) error { return flags.Variables.Check() }
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		hangUps := catchHangUps()
		options, err := flags.Load(os.LookupEnv)
		if err != nil {
			return err
		}
		level := new(slog.LevelVar)
		level.Set(options.LogLevel)
		logger := newLogger(cmd.ErrOrStderr(), options.LogFormat, level)
		tuneRuntime(cmp.Or(options.MemoryLimitBytes, paging.DefaultLimitBytes()), logger)
		err = serve(interruptible(cmd.Context()), brokerConfig(options, logger), hangUps, reloader{flags, options, level, logger})
		if err != nil && options.LogFormat == "json" {
			logger.Error("failed", "error", err)
			return errReported
		}
		return err
	})
	return cmd
}

func serve(ctx context.Context, options troupe.Config, hangUps <-chan os.Signal, r reloader) error {
	broker, err := troupe.Start(ctx, options)
	if errors.Is(err, context.Canceled) || errors.Is(err, errInterrupted) {
		options.Logger.Info("stopped before it was ready")
		return nil
	}
	if err != nil {
		return err
	}
	go trim.AfterCrowds(broker.Connections, broker.Done())
	for {
		select {
		case <-hangUps:
			r.reload(ctx, broker)
		case <-ctx.Done():
			return broker.Close()
		case <-broker.Done():
			return broker.Close()
		}
	}
}

func newLogger(out io.Writer, format string, level slog.Leveler) *slog.Logger {
	handlerOptions := &slog.HandlerOptions{Level: level}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(out, handlerOptions))
	}
	return slog.New(slog.NewTextHandler(out, handlerOptions))
}

func brokerConfig(options config.Config, logger *slog.Logger) troupe.Config {
	return troupe.Config{
		DataDir:            options.Data,
		Listen:             options.Listen,
		ListenTLS:          options.ListenTLS,
		TLSCert:            options.TLSCert,
		TLSKey:             options.TLSKey,
		TLSClientCA:        options.TLSClientCA,
		TLSClientOptional:  options.TLSClientOptional,
		AllowOrigins:       options.AllowOrigins,
		AllowHosts:         options.AllowHosts,
		Sites:              options.Sites,
		SiteCA:             options.SiteCA,
		HTTP:               options.HTTP,
		Journal:            options.Journal,
		Standby:            options.Standby,
		Node:               options.Node,
		Replicas:           options.Replicas,
		ClusterSecret:      options.ClusterSecret,
		ReplicaListen:      options.ReplicaListen,
		ReplicaCA:          options.ReplicaCA,
		ElectionTimeout:    options.ElectionTimeout,
		Advertise:          options.Advertise,
		ClusterListen:      options.ClusterListen,
		Join:               options.Join,
		ClusterAdvertise:   options.ClusterAdvertise,
		MemberName:         options.MemberName,
		Discovery:          options.Discovery,
		DiscoveryAddress:   options.DiscoveryAddress,
		MemoryLimit:        options.MemoryLimitBytes,
		MinFreeDisk:        options.MinFreeDiskBytes,
		MaxMessageSize:     options.MaxMessageSizeBytes,
		AllowAnonymous:     options.AllowAnonymous,
		TransactionTimeout: options.TransactionTimeout,
		AlertMemory:        options.AlertMemory,
		AlertDisk:          options.AlertDisk,
		TraceSize:          options.TraceSizeBytes,
		TraceLog:           options.TraceLog,
		TraceLogSize:       options.TraceLogSizeBytes,
		Settings:           options.Settings,
		Definitions:        options.Definitions,
		Logger:             logger,
	}
}
