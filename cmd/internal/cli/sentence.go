package cli

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/troupemq/troupe/mgmt/admin"
)

var irregularPasts = map[string]string{
	"commit": "committed", "rollback": "rolled back", "forget": "forgot", "drop": "dropped", "retry": "retried", "priority": "reprioritized",
}

// sentence says what a change has done.
func (c *invocation) sentence(output any) string {
	done, irregular := irregularPasts[c.verb]
	if !irregular {
		done = strings.TrimSuffix(c.verb, "e") + "ed"
	}
	var names []string
	for _, p := range c.positional[:c.required] {
		names = append(names, c.text(p.Name))
	}
	subject := strings.Join(names, " ")
	messages := func(count int64) string { return english.Plural(int(count), "message", "") }
	switch output := output.(type) {
	case admin.Count:
		return fmt.Sprintf("%s %s of %s", done, messages(output.Count), strings.Join(names, " to "))
	case admin.Removal:
		if c.noun == "message" {
			return fmt.Sprintf("%s %s of %s", done, messages(output.Removed), subject)
		}
		return fmt.Sprintf("%s %s: %s removed", done, names[len(names)-1], messages(output.Removed))
	case admin.TopicRemoval:
		return fmt.Sprintf("%s %s: %s removed", done, subject, messages(output.Removed))
	case admin.Sent:
		return "sent " + output.MessageID + " to " + output.Destination
	case admin.Retry:
		return retrySentence(output)
	case admin.Replica:
		return fmt.Sprintf("added replica %s at %s; start it with --node %[1]s, an empty --data, and every member in --replicas", output.Name, output.Address)
	case admin.Cluster:
		return c.clusterSentence(output)
	case admin.Bridge: // Its URL may have a password.
		subject = output.Name
	case admin.Role:
		subject = output.Name
	case admin.Transaction:
		return done + " " + subject
	}
	return done + " " + c.noun + " " + subject
}
