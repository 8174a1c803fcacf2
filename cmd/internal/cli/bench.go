package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/troupemq/troupe/cmd/internal/bench"
)

type benchFlags struct {
	options bench.Options
	tls     tlsFlags
	size    sizeFlag
	runs    int
	json    bool
}

func benchCommand() *cobra.Command {
	f := &benchFlags{}
	var workloads []bench.Workload
	cmd := &cobra.Command{
		Use: "bench [WORKLOAD...|all]", Short: "Measure a broker, and check every message", Long: benchHelp(),
		Example: "  troupe bench\n  troupe bench disk durable-blocking-1 --data /var/lib --runs 3 --json\n" +
			"  troupe bench all --protocol amqp\n  troupe bench --url amqp://guest:guest@localhost --queue /queues/bench",
		PreRunE: func(cmd *cobra.Command, args []string) (err error) {
			workloads, err = bench.Select(args)
			return cmp.Or(err, f.check(cmd, workloads))
		},
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			bench.TuneRuntime()
			return f.run(interruptible(cmd.Context()), cmd, workloads)
		}),
	}
	flags, options := cmd.Flags(), &f.options
	flags.StringVar(&options.URL, "url", "", "measure the broker at this `URL`, "+urlSyntax+" or amqp[s]://[USER:PASSWORD@]HOST:PORT, and start none")
	flags.StringVar((*string)(&options.Protocol), "protocol", string(bench.Native), "speak this `PROTOCOL` to the broker that a run starts: native, amqp, or for idle-subscribers also stomp")
	flags.StringVar(&options.Queue, "queue", "", "with --url, use the empty queue at this `ADDRESS`, such as /queues/NAME for RabbitMQ (default a new name)")
	flags.StringVar(&options.Topic, "topic", "", "with --url, have fanout send to this `ADDRESS` (default a new name)")
	flags.StringVar(&options.Subscription, "subscription", "", "with --topic, have subscribers read the queues at this `ADDRESS`, where {n} is 0 to 9")
	flags.StringVar(&options.Dir, "data", "", "put the temporary data under `DIR` (default the system's temporary directory)")
	flags.StringArrayVar(&options.ServeFlags, "serve-flag", nil, "pass a `FLAG` to the broker, such as --serve-flag=--journal=file; repeatable")
	flags.DurationVar(&options.Time, "time", 0, "send for this `DURATION` (default 4s, and 10s for backlog); in idle-subscribers, the longest wait for memory (default 30s)")
	flags.DurationVar(&options.Warmup, "warmup", 2*time.Second, "first run for this `DURATION` without measuring")
	flags.Uint64Var(&options.Count, "count", 0, "send `N` messages, however long it takes unless --time is given; or have N idle subscribers")
	flags.Uint64Var(&options.Rate, "rate", 0, "send `N` messages a second, and time each from when it was due (default as fast as they go)")
	flags.Var(&f.size, "size", "the `SIZE` of a body (default 1KiB, and 100MiB for large)")
	flags.DurationVar(&options.Settle, "settle", 15*time.Second, "in a heavy workload, wait up to this `DURATION` for the data directory to settle")
	flags.IntVar(&f.runs, "runs", 1, "run each workload `N` times")
	flags.BoolVar(&f.json, "json", false, "print one JSON object a run")
	f.tls.addAuthority(flags)
	f.tls.addCertificate(flags)
	cmd.MarkFlagsMutuallyExclusive("url", "serve-flag")
	cmd.MarkFlagsMutuallyExclusive("url", "protocol")
	return cmd
}

func benchHelp() string {
	var help strings.Builder
	help.WriteString("Measure a broker: a new one for each run, or the one at --url, which may be any\n" +
		"that speaks AMQP 1.0. A run fails unless every message comes once, intact and in\n" +
		"order. The first workload is the default.\n")
	for i, w := range bench.Workloads {
		if !w.IsAmongAll() && bench.Workloads[i-1].IsAmongAll() {
			help.WriteString("\n\nThese are not among \"all\":\n")
		}
		if w.IsHeavy() && !bench.Workloads[i-1].IsHeavy() {
			help.WriteString("\n\nNor are the heavy ones. Each starts its own broker, which for those\nthat try paging has --memory-limit 64MiB.\n")
		}
		fmt.Fprintf(&help, "\n  %-23s%s", w.Name, w.Summary)
	}
	return help.String()
}

func (f *benchFlags) check(cmd *cobra.Command, workloads []bench.Workload) error {
	if i := slices.IndexFunc(workloads, bench.Workload.NeedsOwnBroker); i >= 0 && f.options.URL != "" {
		return fmt.Errorf("%s starts a broker of its own; leave out --url", workloads[i].Name)
	}
	if i := slices.IndexFunc(workloads, func(w bench.Workload) bool { return !w.TakesRate() }); i >= 0 && f.options.Rate > 0 {
		return fmt.Errorf("%s does not run at a fixed rate; leave out --rate", workloads[i].Name)
	}
	if f.options.Settle < 0 {
		return fmt.Errorf("--settle is %v; give 0 or more", f.options.Settle)
	}
	if f.size != 0 && f.size < bench.MinSizeBytes || f.size > bench.MaxSizeBytes {
		return fmt.Errorf("--size must be from %d bytes to %v", bench.MinSizeBytes, new(sizeFlag(bench.MaxSizeBytes)))
	}
	if f.options.Warmup < 0 {
		return fmt.Errorf("--warmup is %v; give 0 or more", f.options.Warmup)
	}
	return cmp.Or(f.checkProtocol(workloads), f.checkAddresses(), f.checkURL(cmd), checkAboveZero(cmd, "time", f.options.Time),
		checkAboveZero(cmd, "count", f.options.Count), checkAboveZero(cmd, "rate", f.options.Rate), checkAboveZero(cmd, "runs", f.runs))
}

func (f *benchFlags) checkProtocol(workloads []bench.Workload) error {
	protocol := f.options.Protocol
	if !slices.Contains([]bench.Protocol{bench.Native, bench.AMQP, bench.STOMP}, protocol) {
		return fmt.Errorf("--protocol is %q; give native, amqp or stomp", protocol)
	}
	for _, w := range workloads {
		if !w.Speaks(protocol) {
			return fmt.Errorf("%s does not run over %s; give --protocol native or amqp", w.Name, protocol)
		}
	}
	return nil
}

func (f *benchFlags) checkAddresses() error {
	switch o := f.options; {
	case o.URL == "" && o.Queue+o.Topic != "":
		return errors.New("--queue and --topic are for the broker at --url")
	case o.Subscription != "" && (o.Topic == "" || !strings.Contains(o.Subscription, "{n}")):
		return errors.New("--subscription goes with --topic, and has {n} for a subscriber's number, as in /queues/fan.{n}")
	}
	return nil
}

// checkURL also loads what the URL needs for TLS.
func (f *benchFlags) checkURL(cmd *cobra.Command) (err error) {
	url := f.options.URL
	if bench.ProtocolOf(url) == bench.Native {
		f.options.TLS, err = f.tls.load(url, "troupes://")
		return cmp.Or(checkURL(cmd, url), err)
	}
	if err := bench.CheckAMQPURL(url); err != nil {
		return fmt.Errorf("--url: %w", err)
	}
	f.options.TLS, err = f.tls.load(url, "amqps://")
	return err
}

func (f *benchFlags) run(ctx context.Context, cmd *cobra.Command, workloads []bench.Workload) error {
	options := f.options
	options.SizeBytes, options.Dir = int(f.size), cmp.Or(options.Dir, os.TempDir())
	if (options.URL == "" || slices.ContainsFunc(workloads, bench.Workload.IsDisk)) && bench.InMemory(options.Dir) {
		cmd.PrintErrf("warning: %s is in memory (tmpfs), where a sync costs nothing; name a directory on a disk with --data\n", options.Dir)
	}
	status := &statusLine{out: cmd.ErrOrStderr()}
	var firstFailure error
	for run := 1; run <= f.runs; run++ {
		for _, workload := range workloads {
			if isTerminal(status.out) {
				options.Progress = func(phase string, count uint64) {
					status.show(fmt.Sprintf("%s, run %d of %d: %s, %s", workload.Name, run, f.runs, phase, humanize.Comma(int64(count))))
				}
			}
			result := workload.Run(ctx, options)
			status.clear()
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err := f.print(cmd, result); err != nil {
				return err
			}
			if !result.OK && firstFailure == nil {
				firstFailure = fmt.Errorf("%s failed: %s", result.Workload, result.Error)
			}
		}
	}
	return firstFailure
}

func (f *benchFlags) print(cmd *cobra.Command, result bench.Result) error {
	if f.json {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(result)
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), result)
	return err
}
