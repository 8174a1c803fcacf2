package filter

import "slices"

// Any returns a filter that matches what one of filters does. Unless there is only one, it has no text.
func Any(filters ...*Filter) *Filter {
	if slices.Contains(filters, nil) {
		return nil
	}
	if len(filters) == 1 {
		return filters[0]
	}
	var names []string
	for _, f := range filters {
		names = append(names, f.names...)
	}
	slices.Sort(names)
	return &Filter{names: slices.Compact(names), evaluate: func(message Properties) Value {
		return Bool(slices.ContainsFunc(filters, func(f *Filter) bool { return f.Matches(message) }))
	}}
}
