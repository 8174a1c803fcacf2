// Package sim runs Troupe's real actors, journal, protocol and client in a
// simulated world, under faults, and checks the broker's promises from the
// clients' side.
//
// A run takes one goroutine and no real time, ports or files. A scenario and a
// seed give the same run on every machine, for one version of Troupe.
//
//	scenario, err := sim.Load("crashes") // or the path of a script
//	result := scenario.Run(42)
//	if result.Failed() {
//		small, seed := scenario.Shrink(42)
//		fmt.Print(small.Script(seed))
//	}
//
// [Scenario.WriteTimeline] shows what happened to one message or actor.
// [RunScripts] runs scripts as tests. To test an application against a broker
// with a simulated clock and disk, see package troupetest.
package sim
