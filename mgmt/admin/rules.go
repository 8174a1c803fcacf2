package admin

import (
	"context"

	"github.com/troupemq/troupe/mgmt/internal/bare"
)

// A RuleSpec copies or moves what is sent to one address to another, in one step with the send.
type RuleSpec struct {
	Name   string `json:"name" is:"required" doc:"the rule's name"`
	From   string `json:"from" is:"required" doc:"the address whose messages it takes"`
	To     string `json:"to" is:"required" doc:"the address that gets them; one that does not exist is created as a queue, or with topic:// as a topic"`
	Filter string `json:"filter,omitempty" doc:"takes only the messages that match"`
	Move   bool   `json:"move,omitempty" doc:"keeps them from the queues of the first address"`
}

// A Rule is one that is in force.
type Rule struct {
	RuleSpec
	// Messages is how many it has taken since the broker started.
	Messages int64 `json:"messages"`
}

// Rules is a page of them.
type Rules struct {
	Rules []Rule  `json:"rules"`
	Next  *string `json:"next"`
}

// A RuleChange leaves what is nil as it is.
type RuleChange struct {
	Name   string  `json:"name" is:"required" doc:"the rule's name"`
	From   *string `json:"from,omitempty" doc:"the address whose messages it takes"`
	To     *string `json:"to,omitempty" doc:"the address that gets them"`
	Filter *string `json:"filter,omitempty" doc:"takes only the messages that match; empty takes all"`
	Move   *bool   `json:"move,omitempty" doc:"keeps them from the queues of the first address"`
}

// Rules lists rules.
func (c *Client) Rules(ctx context.Context, in Page) (Rules, error) {
	return call[Rules](ctx, c, "rule.list", in)
}

// Rule shows a rule.
func (c *Client) Rule(ctx context.Context, name string) (Rule, error) {
	return call[Rule](ctx, c, "rule.show", bare.Name{Name: name})
}

// CreateRule returns once the rule is in force.
func (c *Client) CreateRule(ctx context.Context, in RuleSpec) (Rule, error) {
	return call[Rule](ctx, c, "rule.create", in)
}

// UpdateRule changes a rule in one step, so that each message meets either the old or the new.
func (c *Client) UpdateRule(ctx context.Context, in RuleChange) (Rule, error) {
	return call[Rule](ctx, c, "rule.update", in)
}

// DeleteRule removes a rule. What it has copied or moved stays where it is.
func (c *Client) DeleteRule(ctx context.Context, name string) error {
	return c.transport(ctx, "rule.delete", bare.Name{Name: name}, &bare.Nothing{})
}
