// Package cli is the troupe command: a file for each subcommand, but for those that
// are made from the table of management operations.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/troupemq/troupe"
	"github.com/troupemq/troupe/mgmt/textfile"
)

const (
	statusSuccess = 0
	statusFailure = 1
	statusUsage   = 2
)

// A failure is an error from a command that was used rightly. Any other error,
// be it from cobra, an Args or a PreRunE, is wrong usage.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// errReported fails a command that has already said why.
var errReported = errors.New("failed")

// action makes a RunE whose errors are failures.
func action(run func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := run(cmd, args); err != nil {
			return failure{err}
		}
		return nil
	}
}

// Main runs the command that args name, and returns the exit status.
func Main(args []string) int {
	root := rootCommand()
	registerFlagCompletions(root)
	return execute(context.Background(), root, args, "")
}

// Command returns the tree of commands, from which the reference, the manual pages and the completions are made.
func Command() *cobra.Command {
	root := rootCommand()
	root.InitDefaultCompletionCmd()
	return root
}

func commands() []*cobra.Command {
	return append(operationCommands(), whyCommand(), eventsCommand(), usageCommand(), tapCommand(), shellCommand(),
		serveCommand(), applyCommand(), exportCommand(), sendCommand(), receiveCommand(), benchCommand(), dataCommand(), simCommand(), discoverCommand(), healthCommand(), versionCommand())
}

func rootCommand() *cobra.Command {
	root := group("troupe", "Troupe is a message broker", commands()...)
	root.Version = troupe.Version()
	root.SetVersionTemplate(versionLine())
	return root
}

// execute returns the status, having printed any error after place.
func execute(ctx context.Context, root *cobra.Command, args []string, place string) int {
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(explainFlag)
	root.SetArgs(append([]string{}, args...)) // For nil, cobra would take the process's.
	cmd, err := root.ExecuteContextC(ctx)
	if status, chosen := errors.AsType[statusError](err); err == nil || chosen {
		return int(status)
	}
	name, text := cmd.CommandPath()+": ", printableLines(withoutPasswords(err.Error(), args))
	advice := fmt.Sprintf("Run '%s --help' for usage.", cmd.CommandPath())
	if sessionOf(ctx).inShell {
		name = strings.TrimLeft(strings.TrimPrefix(name, root.Name()), ": ")
		advice = strings.Replace(advice, root.Name()+" ", "", 1)
	}
	if failed, ok := errors.AsType[failure](err); ok {
		if !errors.Is(failed.error, errReported) {
			cmd.PrintErrln(place + name + text)
		} else if place != "" {
			cmd.PrintErrln(place + name + errReported.Error())
		}
		return statusFailure
	}
	cmd.PrintErrln(place + name + text + "\n" + advice)
	return statusUsage
}

// withoutPasswords is for an error that repeats an argument, which may be a URL in the wrong place.
func withoutPasswords(text string, args []string) string {
	for _, arg := range args {
		_, rest, _ := strings.Cut(arg, "://")
		if colon, at := strings.IndexByte(rest, ':'), strings.LastIndexByte(rest, '@'); colon >= 0 && colon < at {
			secret := rest[colon : at+1]
			text = strings.NewReplacer(secret, ":***@", strings.Trim(strconv.Quote(secret), `"`), ":***@").Replace(text)
		}
	}
	return text
}

// explainFlag names the nearest flag, and does not repeat the value of -password=VALUE.
func explainFlag(cmd *cobra.Command, err error) error {
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
	if !isUnknown {
		return err
	}
	name, dashes := unknown.GetSpecifiedName(), "--"
	if letters := unknown.GetSpecifiedShortnames(); letters != "" {
		name, _, _ = strings.Cut(letters, "=")
		dashes = "-"
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if nearest := textfile.Nearest(name, names); nearest != "" {
		return fmt.Errorf("unknown flag: %s%s; did you mean --%s?", dashes, name, nearest)
	}
	if dashes == "-" { // The rest may be a value, as in -pSECRET.
		name = unknown.GetSpecifiedName()
	}
	return fmt.Errorf("unknown flag: %s%s", dashes, name)
}

// group is a command that only holds others. Left to cobra, a missing or
// mistyped subcommand would print the help and succeed.
func group(name, summary string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: summary, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2, DisableFlagsInUseLine: true,
		// A mistyped command is the better news than its flags being unknown.
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		RunE: func(cmd *cobra.Command, args []string) error {
			names := make([]string, len(commands))
			for i, command := range commands {
				names[i] = command.Name()
			}
			if len(args) == 0 {
				return fmt.Errorf("name a command: %s", strings.Join(names, ", "))
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return fmt.Errorf("unknown command %q; did you mean %q?", args[0], near[0])
			}
			return fmt.Errorf("unknown command %q; the commands are %s", args[0], strings.Join(names, ", "))
		},
	}
	// Flags may come before their command. Cobra takes any that it does not know for one with a value.
	cmd.Flags().Bool("json", false, "")
	cmd.Flags().Lookup("json").Hidden = true
	cmd.AddCommand(commands...)
	return cmd
}

// arguments takes the required arguments, and up to optional more.
func arguments(optional int, required ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < len(required) {
			return fmt.Errorf("%s is missing from: %s", required[len(args)], cmd.UseLine())
		}
		if most := len(required) + optional; len(args) > most && takesPassword(cmd) {
			return fmt.Errorf("there is an argument too many for: %s", cmd.UseLine())
		} else if len(args) > most {
			return fmt.Errorf("the argument %q is one too many for: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}

func takesPassword(cmd *cobra.Command) bool {
	return cmd.Flags().Lookup("new-password") != nil || strings.Contains(cmd.Use, "PASSWORD") || cmd.HasParent() && cmd.Parent().Name() == "bridge"
}

// checkAboveZero refuses a flag that was given as 0, less or NaN. Left out, it may be 0.
func checkAboveZero[T ~int | ~int64 | ~uint64 | ~float64](cmd *cobra.Command, flag string, value T) error {
	if value > 0 || !cmd.Flags().Changed(flag) {
		return nil
	}
	return fmt.Errorf("--%s is %v; give a value above 0, or leave it out", flag, value)
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
