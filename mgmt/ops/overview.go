package ops

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/troupemq/troupe/actors"
	"github.com/troupemq/troupe/mgmt/admin"
	"github.com/troupemq/troupe/mgmt/internal/usage"
)

// How many queues are listed by default.
const (
	overviewLength = 50
	usageLength    = 20
)

var onNotifications = guard{`manage on "` + actors.NotificationAddress + `"`, func(c *call, _ reflect.Value) error {
	return c.mayManage(actors.NotificationAddress)
}}

// view checks the limit first, so that a bad one costs no sample.
func (c *call) view(limit int) (usage.View, error) {
	if _, err := windowOf(admin.Page{Limit: limit}); err != nil {
		return usage.View{}, err
	}
	sample, err := c.sample(c.ctx)
	if err != nil {
		return usage.View{}, err
	}
	if c.mayManage(actors.Everything) == nil {
		return sample.View(nil), nil
	}
	return sample.View(func(address string) bool { return c.mayManage(address) == nil }), nil
}

func showOverview(c *call, in admin.OverviewSearch) (admin.Overview, error) {
	if in.Offset < 0 {
		return admin.Overview{}, invalid("the offset %d is below 0", in.Offset)
	}
	v, err := c.view(in.Limit)
	if err != nil {
		return admin.Overview{}, err
	}
	in.Sort, in.Limit = cmp.Or(in.Sort, "depth"), cmp.Or(in.Limit, overviewLength)
	return v.Overview(in), nil
}

func showUsage(c *call, in admin.UsageSearch) (admin.Usage, error) {
	v, err := c.view(in.Limit)
	if err != nil {
		return admin.Usage{}, err
	}
	in.Sort, in.Limit = cmp.Or(in.Sort, "disk"), cmp.Or(in.Limit, usageLength)
	return v.Usage(in), nil
}

func listEvents(c *call, in admin.EventSearch) (admin.Events, error) {
	out := admin.Events{Events: []admin.Event{}}
	w, err := windowOf(admin.Page{Limit: in.Limit})
	if err != nil || c.Lookout == nil {
		return out, err
	}
	for _, e := range c.Lookout.Events() {
		if len(in.Type) == 0 || slices.ContainsFunc(in.Type, func(wanted string) bool { return strings.EqualFold(wanted, e.Type) }) {
			out.Events = append(out.Events, e)
		}
	}
	out.Events = out.Events[max(len(out.Events)-w.limit, 0):]
	return out, nil
}
