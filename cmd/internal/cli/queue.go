package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/troupemq/troupe/cmd/internal/api"
	"github.com/troupemq/troupe/mgmt"
)

func queueCommand() *cobra.Command {
	return group("queue", "Manage queues",
		removalCommand("purge", "Remove every message of a queue that no consumer holds", "purged", api.Client.PurgeQueue),
		removalCommand("delete", "Remove a queue that is not in use, with its messages", "deleted", api.Client.DeleteQueue))
}

func removalCommand(verb, summary, done string, call func(api.Client, context.Context, string) (mgmt.Removal, error)) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " NAME", Short: summary, Args: arguments(0, "NAME")}
	f := addAdminFlags(cmd)
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == "" {
			return errors.New("NAME is empty")
		}
		return f.complete(cmd)
	}
	cmd.RunE = action(func(cmd *cobra.Command, args []string) error {
		ctx := interruptible(cmd.Context())
		removal, err := call(f.client, ctx, args[0])
		if err != nil {
			return explainAdmin(ctx, err)
		}
		if f.json {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(removal)
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s %s: %s removed\n", done, removal.Queue, english.Plural(int(removal.Removed), "message", ""))
		return err
	})
	return cmd
}
