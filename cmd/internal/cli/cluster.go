package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/words"
)

const (
	drainHelp = `The member at --api closes its clients' connections, stops being ready, and hands
what its clustered queues hold to the others. That lasts over a restart, until
"troupe cluster resume". Stop it once it is drained.`
	forgetHelp = `Only the member at --api forgets it, so run this on each. What waited for that
member's plain subscribers is dropped. If it does come back, it joins as before.`

	drainPoll = 200 * time.Millisecond
	// drainReport is how often a wait says what is left.
	drainReport = 5 * time.Second
)

func showCluster(c admin.Cluster) string {
	if c.State == admin.NoMember {
		return "This broker is no member of a cluster. See --cluster-listen and --join in `troupe serve --help`.\n"
	}
	text := printable(fmt.Sprintf("The member %s is %s. It has moved %s to others, and has %s.", c.Name, c.State,
		words.Counted(c.MessagesMoved, "message"), words.Counted(c.LinkCount, "link"))) + "\n"
	if c.InDoubtCount > 0 {
		text += fmt.Sprintf("In doubt until another member answers: %s.\n", words.Counted(c.InDoubtCount, "transaction"))
	}
	for _, j := range c.Joins {
		if !j.Joined {
			text += printable(strings.TrimSuffix("It has found no member at "+j.Address+": "+j.LastError, ": ")) + "\n"
		}
	}
	text += "\n" + showParts(c.Members, "")
	if len(c.Conflicts) > 0 {
		text += "\nConflicts:\n" + showParts(c.Conflicts, "  ")
	}
	if len(c.Remaining) > 0 {
		text += "\nLeft to drain:\n" + showParts(c.Remaining, "  ")
	}
	return text
}

func (c *invocation) clusterSentence(now admin.Cluster) string {
	switch c.verb {
	case "join":
		return fmt.Sprintf("%s is looking for a member at %s; see `troupe cluster show`", now.Name, c.text("address"))
	case "forget":
		return fmt.Sprintf("%s has forgotten %s", now.Name, c.text("name"))
	}
	return now.Name + " is " + now.State
}

// followDrain gives the command --wait.
func (c *invocation) followDrain(cmd *cobra.Command) {
	wait := cmd.Flags().Bool("wait", false, "return once the member is drained")
	timeout := cmd.Flags().Duration("timeout", 0, "with --wait, fail if it is not drained within `D`")
	prepare, begin := cmd.PreRunE, cmd.RunE
	cmd.PreRunE = func(cmd *cobra.Command, words []string) error {
		if cmd.Flags().Changed("timeout") && !*wait {
			return errors.New("--timeout is for --wait")
		}
		if err := checkAboveZero(cmd, "timeout", *timeout); err != nil {
			return err
		}
		return prepare(cmd, words)
	}
	follow := action(func(cmd *cobra.Command, _ []string) error {
		ctx := interruptible(cmd.Context())
		now, err := c.client.Admin().Drain(ctx)
		if err != nil {
			return explainAdmin(ctx, err)
		}
		if now, err = c.awaitDrained(ctx, now, *timeout, cmd.ErrOrStderr()); err != nil {
			return errors.New(printable(err.Error()))
		}
		if c.json {
			encoded, _ := json.Marshal(now) // It came as JSON.
			return printJSON(cmd.OutOrStdout(), encoded)
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), printable(now.Name+" is drained, and may be stopped"))
		return err
	})
	cmd.RunE = func(cmd *cobra.Command, words []string) error {
		if *wait {
			return follow(cmd, words)
		}
		return begin(cmd, words)
	}
}

// awaitDrained outlasts the member's restart or failover, as the drain does.
func (c *invocation) awaitDrained(ctx context.Context, now admin.Cluster, timeout time.Duration, progress io.Writer) (admin.Cluster, error) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	left, reported := remainder(now), time.Now()
	for now.State != admin.MemberDrained {
		if now.State != admin.MemberDraining {
			return now, fmt.Errorf("%s has been resumed meanwhile", now.Name)
		}
		if time.Since(reported) >= drainReport {
			fmt.Fprintln(progress, printable("still draining: "+left))
			reported = time.Now()
		}
		select {
		case <-time.After(drainPoll):
		case <-ctx.Done():
			return now, fmt.Errorf("%s is not drained yet, and goes on draining: %s", now.Name, left)
		}
		switch next, err := c.client.Admin().Cluster(ctx); {
		case errors.Is(err, admin.ErrUnauthenticated) || errors.Is(err, admin.ErrForbidden):
			return now, err
		case err == nil && next.ID != now.ID:
			return now, fmt.Errorf("another broker than %s answers now; give --api only the nodes of one member", now.Name)
		case err == nil:
			now, left = next, remainder(next)
		case ctx.Err() == nil:
			left = err.Error()
		}
	}
	return now, nil
}

func remainder(c admin.Cluster) string {
	var parts []string
	for _, r := range c.Remaining {
		if r.Queue != "" {
			r.Detail = strings.TrimSuffix(fmt.Sprintf("%s has %s: %s", r.Queue, words.Counted(r.Messages, "message"), r.Detail), ": ")
		}
		parts = append(parts, r.Detail)
	}
	const mostNamed = 3
	if len(parts) > mostNamed {
		parts = append(parts[:mostNamed], fmt.Sprint("and ", len(c.Remaining)-mostNamed, " more"))
	}
	return strings.Join(parts, "; ")
}
