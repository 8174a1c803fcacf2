package cluster

// LimitLinks lowers the number of links that a member may have open.
func LimitLinks(most int) (restore func()) {
	before := maxRuns
	maxRuns = most
	return func() { maxRuns = before }
}
