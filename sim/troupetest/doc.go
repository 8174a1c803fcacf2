// Package troupetest runs the real broker inside a test, on a simulated disk
// and a clock that only the test advances. It uses no port and no file.
//
//	tb := troupetest.Start(t)
//	conn, err := tb.Connect(ctx)
//	...
//	tb.Advance(time.Hour)
//	tb.Crash()
//
// The connections are ordinary ones of package client, for any number of
// goroutines. Their calls complete while the clock stands still, unless they
// wait for time itself, as under a rate. Context deadlines keep to real time.
package troupetest
