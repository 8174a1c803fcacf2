package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/ops"
)

var nounSummaries = map[string]string{
	"server":      "Show the broker, its health and its use of disk and memory",
	"event":       "List past notifications; `troupe events` prints them as they come",
	"message":     "See, send, move and remove messages",
	"actor":       "See the supervision tree",
	"dead-letter": "See dead letters by origin and reason, and retry them",
	"retry":       "Follow and cancel retries of dead letters",
	"address":     "Manage addresses",
	"connection":  "See and close clients' connections",
	"tx":          "See and decide prepared XA transactions",
	"replica":     "See and change a replicated group, or try one",
	"cluster":     "See a scale-out cluster, and drain a member",
	"permission":  "Manage the rights that roles have",
	"rule":        "Manage rules, which copy or move messages between addresses",
	"profile":     "Manage profiles, which JMS calls connection factories",
}

const heuristicHelp = `Use it only if the manager will not come back, and decide as the transaction's
other branches were decided. The branch stays listed until it is forgotten.`

var furtherHelp = map[string]string{
	"dead-letter.retry": retryHelp,
	"replica.add":       addReplicaHelp,
	"replica.remove":    removeReplicaHelp,
	"replica.hand-over": handOverHelp,
	"cluster.drain":     drainHelp,
	"cluster.forget":    forgetHelp,
	"tx.commit":         heuristicHelp,
	"tx.rollback":       heuristicHelp,
	"bridge.create":     "Other users of the machine can see a password that is given as an argument;\n`troupe apply` takes it from a file or a variable.",
	"message.send":      "It goes through the management API. For many messages or a file, see `troupe send`.",
	"tx.forget":         "Its transaction manager can then no longer learn the outcome.",
	"user.create":       "Without --new-password, --password-hash or --certificate, it asks for the\npassword, or reads the first line of standard input.",
}

// operationCommands has a command NOUN VERB for each row of the table, but for those that take or give a YAML file.
func operationCommands() (groups []*cobra.Command) {
	var nouns []string
	verbs := map[string][]*cobra.Command{"user": {hashCommand()}, "message": {messageBodyCommand()}, "actor": {actorTreeCommand()}, "replica": {tryCommand()}}
	for _, op := range ops.Table {
		noun, _, _ := strings.Cut(op.Name, ".")
		if noun == "config" {
			continue
		}
		if !slices.Contains(nouns, noun) {
			nouns = append(nouns, noun)
		}
		verbs[noun] = append(verbs[noun], operationCommand(op))
	}
	for _, noun := range nouns {
		groups = append(groups, group(noun, cmp.Or(nounSummaries[noun], "Manage "+noun+"s"), verbs[noun]...))
	}
	return groups
}

// An invocation is the command of one operation.
type invocation struct {
	*adminFlags
	op         *ops.Operation
	noun, verb string
	// The last of the positional parameters may be left out, from required on.
	positional []*ops.Param
	required   int
	flagged    []*ops.Param

	args  ops.Args
	limit int64 // of a whole list
}

func operationCommand(op *ops.Operation) *cobra.Command {
	c := &invocation{op: op}
	c.noun, c.verb, _ = strings.Cut(op.Name, ".")
	c.sortParams()
	use, long, names := c.verb, op.Summary+".\n\n", []string{}
	for i, p := range c.positional {
		name := c.placeholder(p)
		if i < c.required {
			use, names = use+" "+name, append(names, name)
		} else {
			use += " [" + name + "]"
		}
		long += fmt.Sprintf("  %-9s %s\n", name, p.Doc)
	}
	long = strings.TrimSpace(strings.TrimSpace(long)+"\n\n"+furtherHelp[op.Name]) + "\n\nIt needs " + op.Needs + "."
	cmd := &cobra.Command{
		Use: use, Short: op.Summary, Long: long, Args: arguments(len(c.positional)-c.required, names...),
		PreRunE: c.prepare, ValidArgsFunction: c.completeArgument,
		RunE: action(func(cmd *cobra.Command, _ []string) error {
			return c.run(interruptible(cmd.Context()), cmd.OutOrStdout())
		}),
	}
	cmd.Flags().SortFlags = false
	for _, p := range c.flagged {
		c.addFlag(cmd.Flags(), p)
	}
	if c.noun == "dead-letter" {
		c.defaultToDLQ(cmd)
	}
	if op.Name == "replica.hand-over" {
		c.followHandOver(cmd)
	}
	if op.Name == "cluster.drain" {
		c.followDrain(cmd)
	}
	c.adminFlags = addAdminFlags(cmd)
	return cmd
}

func (c *invocation) prepare(cmd *cobra.Command, words []string) error {
	if err := c.gather(cmd.Flags(), words); err != nil {
		return err
	}
	if err := checkAboveZero(cmd, "limit", c.limit); err != nil && isList(c.op) { // Any other limit is the operation's own.
		return err
	}
	if err := c.check(); err != nil {
		return err
	}
	if err := c.complete(cmd); err != nil || !c.wantsPassword() {
		return err
	}
	password, err := readNewPassword(cmd)
	if _, failed := errors.AsType[failure](err); err != nil && !failed {
		return fmt.Errorf("%w; give it with --new-password, as --password is your own", err)
	}
	c.args["password"] = password
	return err
}

func (c *invocation) wantsPassword() bool {
	return c.args["password"] == "-" ||
		c.op.Name == "user.create" && c.args["password"] == nil && c.args["passwordHash"] == nil && c.args["certificate"] == nil
}

// check finds what is wrong usage whatever the broker holds.
func (c *invocation) check() error {
	if _, err := c.op.Decode(c.args); err != nil {
		text := err.Error()
		for _, p := range c.flagged {
			text = strings.Replace(text, ": "+p.Name, ": --"+flagName(p), 1)
		}
		return errors.New(text)
	}
	if c.op.Param("all") != nil {
		ways := slices.DeleteFunc([]bool{c.text("id") != "", c.text("filter") != "", c.text("all") == "true"}, func(given bool) bool { return !given })
		if len(ways) != 1 {
			return errors.New("say which messages in one way: an ID, a --filter that is not empty, or --all")
		}
	}
	if c.op.Method == http.MethodPatch && len(c.args) == c.required {
		return errors.New("no flag says what to change")
	}
	if c.op.Name == "replica.add" {
		return ops.CheckReplica(admin.ReplicaSpec{Name: c.text("name"), Address: c.text("address")})
	}
	if xid := c.text("xid"); xid != "" {
		_, err := ops.ParseXid(xid)
		return err
	}
	return checkFilter("filter", c.text("filter"))
}

// text is empty for a parameter that was not given.
func (c *invocation) text(param string) string {
	text, _ := c.args[param].(string)
	return text
}

func (c *invocation) run(ctx context.Context, out io.Writer) error {
	if isList(c.op) {
		return explainQuery(ctx, c.list(ctx, quietPipe{out}))
	}
	answer, err := c.client.Call(ctx, c.op.Name, c.args)
	switch {
	case err != nil && c.op.Changes():
		return explainAdmin(ctx, err)
	case err != nil:
		return explainQuery(ctx, err)
	case c.json:
		return printJSON(out, answer)
	}
	output, err := decodeAs(c.op.Output, answer)
	if err != nil {
		return err
	}
	if c.op.Changes() {
		_, err = fmt.Fprintln(out, printable(c.sentence(output.Interface())))
	} else {
		_, err = io.WriteString(out, show(output, isTerminal(out)))
	}
	return err
}

// decodeAs keeps every digit of a property's number.
func decodeAs(t reflect.Type, answer json.RawMessage) (reflect.Value, error) {
	value, decoder := reflect.New(t), json.NewDecoder(strings.NewReader(string(answer)))
	decoder.UseNumber()
	if err := decoder.Decode(value.Interface()); err != nil {
		return value, fmt.Errorf("cannot read the broker's answer: %w", err)
	}
	return value.Elem(), nil
}
