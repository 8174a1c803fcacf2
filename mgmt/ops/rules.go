package ops

import (
	"cmp"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/bare"
)

// A rule reads one address and writes to another for ever, whatever becomes of its
// author's rights. So only whoever could grant those rights may define one.
var rules = kind[actors.Rule]{
	"rule", func(d *actors.Defined) *[]actors.Rule { return &d.Rules }, func(r actors.Rule) string { return r.Name },
	func(r actors.Rule) any { return ruleSpec(r) },
}

func ruleSpec(r actors.Rule) admin.RuleSpec {
	return admin.RuleSpec{Name: r.Name, From: r.From, To: r.To, Filter: r.Filter, Move: r.Move}
}

func coreRule(in admin.RuleSpec) (actors.Rule, error) {
	r := actors.Rule{Name: in.Name, From: in.From, To: in.To, Filter: in.Filter, Move: in.Move}
	return r, cmp.Or(checkLabel("rule's name", in.Name), r.Check())
}

func checkRuleSpecs(list []admin.RuleSpec, c claims) error {
	var graph actors.RuleGraph
	return checkEach("rules", list, func(in admin.RuleSpec) error {
		r, err := coreRule(in)
		if err = cmp.Or(err, c.once("rule", in.Name)); err != nil {
			return err
		}
		return graph.Add(r)
	})
}

func (c *call) describeRule(r actors.Rule) admin.Rule {
	return admin.Rule{RuleSpec: ruleSpec(r), Messages: c.Core.RuleMessages(r.Name)}
}

func listRules(c *call, in admin.Page) (admin.Rules, error) {
	list, next, err := rules.page(c, in)
	return admin.Rules{Rules: mapped(list, c.describeRule), Next: next}, err
}

func showRule(c *call, in bare.Name) (admin.Rule, error) {
	r, err := rules.find(c, in.Name)
	return c.describeRule(r), err
}

func createRule(c *call, in admin.RuleSpec) (admin.Rule, error) {
	r, err := coreRule(in)
	if err == nil {
		err = rules.create(c, r)
	}
	return c.describeRule(r), err
}

func updateRule(c *call, in admin.RuleChange) (admin.Rule, error) {
	r, err := rules.update(c, in.Name, func(old actors.Rule) (actors.Rule, error) {
		spec := ruleSpec(old)
		set(&spec.From, in.From)
		set(&spec.To, in.To)
		set(&spec.Filter, in.Filter)
		set(&spec.Move, in.Move)
		r, err := coreRule(spec)
		r.Configured = old.Configured
		return r, err
	})
	return c.describeRule(r), err
}

func deleteRule(c *call, in bare.Name) (bare.Nothing, error) { return rules.remove(c, in.Name) }
