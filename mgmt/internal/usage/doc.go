// Package usage turns a broker's counts into rates, forecasts and a verdict on its health.
//
// A [Tracker] makes a [Sample] of the queues from their counts and its earlier ones, and a
// [History] follows the disk and the memory. A [View] is what one caller may see of both.
//
// Nothing here asks the broker or reads a clock, and nothing is safe for concurrent use
// but a Sample, which never changes.
package usage
