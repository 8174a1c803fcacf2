// Package cost is tests that hold the broker to what a message and an idle connection
// may cost. They count, and never time, so a loaded machine gives the same figures.
package cost
