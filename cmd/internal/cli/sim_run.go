package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/troupemq/troupe/sim"
)

type simRun struct {
	simChoice
	count                    uint64
	json, noShrink, timeline bool
	savePath, htmlPath       string
	focus                    sim.Focus

	// report takes what is for people: standard output, unless that has JSON.
	report io.Writer
	status statusLine
}

func simRunCommand() *cobra.Command {
	r := &simRun{}
	cmd := &cobra.Command{
		Use: "run", Short: "Run a scenario under one seed or many; the status is 1 if a promise is broken", Args: simArguments,
		Example: "  troupe sim run --seeds 300\n  troupe sim run --scenario mine.txt --seed 7 --message 3\n" +
			"  troupe sim run --seed random --seeds 5000 --save failure.txt --html failure.html",
		PreRunE: func(cmd *cobra.Command, _ []string) error { return r.check(cmd) },
		RunE:    action(func(cmd *cobra.Command, _ []string) error { return r.run(interruptible(cmd.Context()), cmd) }),
	}
	r.addFlags(cmd)
	flags := cmd.Flags()
	flags.Uint64Var(&r.count, "seeds", 1, "run `COUNT` seeds from --seed on, on all cores")
	flags.BoolVar(&r.json, "json", false, "print one JSON object a run, and all else to standard error")
	flags.BoolVar(&r.noShrink, "no-shrink", false, "do not shrink the first failure to a short script")
	flags.StringVar(&r.savePath, "save", "", "write the first failure's script to `FILE`")
	flags.BoolVar(&r.timeline, "timeline", false, "print the timeline of the run, or with --seeds of the first failure")
	flags.StringVar(&r.htmlPath, "html", "", "write that timeline to `FILE` as a web page")
	flags.Int64Var(&r.focus.Message, "message", 0, "show the timeline of the message numbered `N`")
	flags.StringVar(&r.focus.Actor, "actor", "", "show the timeline of the actor or client `NAME`, such as \"queue orders\"")
	return cmd
}

func (r *simRun) check(cmd *cobra.Command) error {
	if err := cmp.Or(checkAboveZero(cmd, "seeds", r.count), checkAboveZero(cmd, "message", r.focus.Message)); err != nil {
		return err
	}
	if r.count-1 > math.MaxUint64-r.seed.value {
		return errors.New("--seeds goes past the last seed, 2^64-1; start from a lower --seed")
	}
	if script, err := os.Stat(r.name); err == nil {
		for _, path := range []string{r.savePath, r.htmlPath} {
			if file, err := os.Stat(path); err == nil && os.SameFile(file, script) {
				return fmt.Errorf("%s is the scenario, and would be overwritten; name another file", path)
			}
		}
	}
	r.timeline = r.timeline || r.focus != sim.Focus{} && r.htmlPath == ""
	return r.load(cmd)
}

func (r *simRun) run(ctx context.Context, cmd *cobra.Command) error {
	// Every core makes much garbage and keeps little, so each gets more ballast.
	moreBallast := make([]byte, min(runtime.GOMAXPROCS(0), 16)*24<<20)
	defer runtime.KeepAlive(moreBallast)

	r.report, r.status.out = cmd.OutOrStdout(), cmd.ErrOrStderr()
	if r.json {
		r.report = cmd.ErrOrStderr()
	}
	summary := simSummary{began: time.Now(), faults: map[string]int{}}
	var drawn time.Time
	for run := range runSeeds(ctx, r.seed.value, r.count, r.scenarioFor) {
		summary.add(run)
		if err := r.print(ctx, cmd, run.Result, summary.failed == 1); err != nil {
			return explain(ctx, err)
		}
		if r.count > 1 && time.Since(drawn) > 100*time.Millisecond {
			drawn = time.Now()
			r.progress(summary.progress(r.count))
		}
	}
	r.status.clear()
	if !r.json || r.count > 1 {
		if _, err := fmt.Fprint(r.report, summary); err != nil {
			return err
		}
	}
	if summary.failed > 0 {
		return errReported
	}
	if r.savePath != "" || r.count > 1 && (r.timeline || r.htmlPath != "") {
		cmd.PrintErrln("no run failed, so there is no failure to save or show")
	}
	return context.Cause(ctx)
}

func (r *simRun) progress(text string) {
	if isTerminal(r.status.out) {
		r.status.show(text)
	}
}

func (r *simRun) print(ctx context.Context, cmd *cobra.Command, result sim.Result, firstFailure bool) error {
	if result.Failed() || r.json && isTerminal(cmd.OutOrStdout()) {
		r.status.clear()
	}
	if r.json {
		if err := json.NewEncoder(cmd.OutOrStdout()).Encode(result); err != nil {
			return err
		}
	}
	if r.count > 1 && !result.Failed() {
		return nil
	}
	var timelineErr error
	if r.count == 1 || firstFailure {
		_, timelineErr = unlessInterrupted(ctx, func() (struct{}, error) { return struct{}{}, r.writeTimelines(result) })
	}
	if result.Failed() || !r.json {
		if _, err := io.WriteString(r.report, verdict(result)); err != nil {
			return err
		}
	}
	if result.Failed() && firstFailure {
		return errors.Join(timelineErr, r.keep(ctx, result))
	}
	return timelineErr
}

func verdict(result sim.Result) string {
	if !result.Failed() {
		return fmt.Sprintf("ok: %s, seed %d, trace hash %s\n", result.Scenario, result.Seed, result.TraceHash)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "FAILED: %s, seed %d, trace hash %s\n", result.Scenario, result.Seed, result.TraceHash)
	for _, violation := range result.Violations {
		fmt.Fprintf(&text, "  %v\n", violation)
	}
	fmt.Fprintf(&text, "  replay:   %s\n", result.Command())
	if message := result.Violations[0].Message; message > 0 {
		fmt.Fprintf(&text, "  timeline: %s --message %d\n", result.Command(), message)
	}
	return text.String()
}

func (r *simRun) writeTimelines(result sim.Result) error {
	scenario := r.scenarioFor(result.Seed)
	if r.timeline {
		if err := scenario.WriteTimeline(r.report, result.Seed, r.focus); err != nil {
			return err
		}
	}
	if r.htmlPath == "" {
		return nil
	}
	file, err := os.Create(r.htmlPath)
	if err != nil {
		return err
	}
	return cmp.Or(scenario.WriteTimelineHTML(file, result.Seed, r.focus), file.Close())
}

// keep turns a failure into a script that stands by itself.
func (r *simRun) keep(ctx context.Context, result sim.Result) error {
	type replay struct {
		scenario *sim.Scenario
		seed     uint64
	}
	kept := replay{r.scenarioFor(result.Seed), result.Seed}
	if !r.noShrink {
		r.progress("shrinking the failure")
		shrunk, err := unlessInterrupted(ctx, func() (replay, error) {
			scenario, seed := r.scenarioFor(result.Seed).Shrink(result.Seed)
			return replay{scenario, seed}, nil
		})
		if r.status.clear(); err != nil {
			return err
		}
		kept = shrunk
		fmt.Fprintf(r.report, "\nshrunk to:\n\n%s\n", kept.scenario.Script(kept.seed))
	}
	if r.savePath == "" {
		if !r.noShrink {
			fmt.Fprintf(r.report, "keep that in a file (--save does), and replay: %s\n\n", sim.Result{Scenario: "FILE", Seed: kept.seed}.Command())
		}
		return nil
	}
	text := []byte(kept.scenario.Script(kept.seed))
	if err := os.WriteFile(r.savePath, text, 0o666); err != nil {
		return err
	}
	saved, err := sim.Parse(r.savePath, text)
	if err == nil {
		_, err = fmt.Fprintf(r.report, "saved; replay: %s\n\n", sim.Result{Scenario: saved.Name(), Seed: kept.seed}.Command())
	}
	return err
}
