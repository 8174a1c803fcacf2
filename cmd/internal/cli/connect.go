package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/troupemq/troupe/mgmt/config"
	"github.com/troupemq/troupe/wire/client"
)

const (
	defaultURL = "troupe://" + config.DefaultAddress
	urlSyntax  = "troupe://[USER:PASSWORD@]HOST:PORT[,HOST:PORT...]"
)

func addURLFlag(cmd *cobra.Command, url *string) {
	// TROUPE_URL is not made the flag's default, since the help would show its password.
	cmd.Flags().StringVar(url, "url", "", "the broker's `URL`, "+urlSyntax+" (default $TROUPE_URL or "+defaultURL+")")
}

func connect(ctx context.Context, url string) (*client.Conn, error) {
	conn, err := client.Dial(ctx, cmp.Or(url, os.Getenv("TROUPE_URL"), defaultURL), client.NoReconnect())
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil, fmt.Errorf("%w; start a broker with `troupe serve`, or name one with --url", err)
	}
	return conn, explain(ctx, err)
}

// checkURL finds the mistakes in --url without connecting: Dial reads the URL
// before it looks at its context.
func checkURL(cmd *cobra.Command, url string) error {
	if !cmd.Flags().Changed("url") {
		return nil
	}
	ended, cancel := context.WithCancel(cmd.Context())
	cancel()
	if _, err := client.Dial(ended, url); errors.Is(err, client.ErrInvalidValue) {
		return fmt.Errorf("--url: %w", err)
	}
	return nil
}
