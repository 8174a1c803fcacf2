package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
)

func healthCommand() *cobra.Command {
	var ready bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use: "health", Short: "Exit with 0 if the broker lives, and otherwise with 1", Args: arguments(0),
		Long: `Ask the broker's /healthz, or with --ready its /readyz. It needs no login, and
is for a container that has neither a shell nor curl.`,
	}
	flags := addAdminFlags(cmd)
	for _, needless := range []string{"user", "password", "json"} {
		cmd.Flag(needless).Hidden = true
	}
	cmd.Flags().BoolVar(&ready, "ready", false, "also require that it accepts clients, which only the active node of a pair or group does")
	cmd.Flags().DurationVar(&timeout, "timeout", 4*time.Second, "fail if there is no answer within this `DURATION`")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkAboveZero(cmd, "timeout", timeout); err != nil {
			return err
		}
		return flags.resolve(cmd)
	}
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		ctx, cancel := context.WithTimeoutCause(cmd.Context(), timeout, fmt.Errorf("no answer from %s within %v", flags.client.URL, timeout))
		defer cancel()
		probe, state := "/healthz", "alive"
		if ready {
			probe, state = "/readyz", "ready"
		}
		flags.client.User, flags.client.Password = "", ""
		response, err := flags.client.Stream(ctx, probe)
		if err != nil {
			return fmt.Errorf("not %s: %w", state, explainQuery(ctx, err))
		}
		defer response.Body.Close()
		_, err = fmt.Fprintln(cmd.OutOrStdout(), state)
		return err
	})
	return cmd
}
