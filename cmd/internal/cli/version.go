package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/troupemq/troupe"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: arguments(0),
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprint(cmd.OutOrStdout(), versionLine())
			return err
		}),
	}
}

func versionLine() string {
	return fmt.Sprintf("troupe %s (%s, %s/%s)\n", troupe.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
