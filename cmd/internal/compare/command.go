// Package compare installs other brokers, runs them in turn with Troupe under
// the workloads of package bench, and writes the results as JSON, tables and charts.
package compare

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

type options struct {
	peers, workloads        []string
	rates                   []uint
	runs, otherRuns         int
	time, warmup, jvmWarmup time.Duration
	troupe, data            string
	out, page, from         string
}

// Command is the whole program.
func Command() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use: "compare", Short: "Measure Troupe beside other brokers", Args: cobra.NoArgs, SilenceUsage: true, SilenceErrors: true,
		Example: "  go run ./cmd/compare\n  go run ./cmd/compare --peers troupe,artemis --workloads durable-stream,rate",
		RunE:    func(cmd *cobra.Command, _ []string) error { return o.execute(cmd) },
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&o.peers, "peers", nil, "measure only these `BROKERS`: "+strings.Join(names(contenders), ", "))
	flags.StringSliceVar(&o.workloads, "workloads", nil, "run only those whose `NAMES` are these, or start with one and a hyphen: "+strings.Join(names(trials(usualRates)), ", "))
	flags.UintSliceVar(&o.rates, "rates", usualRates, "measure latency at these fixed `RATES`, in messages a second")
	flags.IntVar(&o.runs, "runs", 3, "run each main workload `N` times")
	flags.IntVar(&o.otherRuns, "other-runs", 1, "run each other workload `N` times")
	flags.DurationVar(&o.time, "time", 2*time.Second, "send for this `DURATION` in a run")
	flags.DurationVar(&o.warmup, "warmup", 300*time.Millisecond, "before each run, send for this `DURATION` without measuring")
	flags.DurationVar(&o.jvmWarmup, "jvm-warmup", 20*time.Second, "warm a JVM for this `DURATION`, and for a tenth of it on each new workload")
	flags.StringVar(&o.troupe, "troupe", "", "measure this `PROGRAM` (default one built from the module in the working directory)")
	flags.StringVar(&o.data, "data", os.TempDir(), "put the brokers' temporary data under `DIR`")
	flags.StringVar(&o.out, "out", "comparison", "write results.json, tables.md and the charts in `DIR`")
	flags.StringVar(&o.page, "page", "", "put the tables between the marks in this Markdown `FILE`, and write no tables.md")
	flags.StringVar(&o.from, "from", "", "measure nothing, and take the results from this JSON `FILE`")
	return cmd
}

func (o options) execute(cmd *cobra.Command) error {
	if o.page != "" { // A mistake here should not cost a whole pass.
		if _, _, err := splitPage(o.page); err != nil {
			return err
		}
	}
	if o.from != "" {
		r, err := readReport(o.from)
		if err != nil {
			return err
		}
		return r.publish(cmd.OutOrStdout(), o.out, o.page)
	}
	if o.runs < 1 || o.otherRuns < 1 || o.time <= 0 || o.warmup < 0 || o.jvmWarmup < 0 || slices.Contains(o.rates, 0) {
		return errors.New("--runs, --other-runs, --time and --rates must be above 0, and a warm-up 0 or more")
	}
	p := &pass{options: o, progress: cmd.ErrOrStderr()}
	var err error
	if p.contenders, err = choose(contenders, o.peers, "--peers", func(name, wanted string) bool { return name == wanted }); err != nil {
		return err
	}
	if p.trials, err = choose(trials(o.rates), o.workloads, "--workloads", isOfFamily); err != nil {
		return err
	}
	err = p.execute(cmd.Context())
	if len(p.report.Cells) > 0 {
		err = errors.Join(err, p.report.publish(cmd.OutOrStdout(), o.out, o.page))
	}
	return err
}

// isOfFamily lets "size" stand for all sizes, but not durable-blocking-1 for durable-blocking-16.
func isOfFamily(name, wanted string) bool { return strings.HasPrefix(name+"-", wanted+"-") }

func names[T fmt.Stringer](all []T) (list []string) {
	for _, item := range all {
		list = append(list, item.String())
	}
	return list
}

// choose keeps the order of all, and takes no wish as one for everything.
func choose[T fmt.Stringer](all []T, wishes []string, flag string, matches func(name, wanted string) bool) ([]T, error) {
	for _, wanted := range wishes {
		if !slices.ContainsFunc(all, func(item T) bool { return matches(item.String(), wanted) }) {
			return nil, fmt.Errorf("%s: there is no %q; choose from %s", flag, wanted, strings.Join(names(all), ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool {
		return len(wishes) > 0 && !slices.ContainsFunc(wishes, func(wanted string) bool { return matches(item.String(), wanted) })
	}), nil
}
