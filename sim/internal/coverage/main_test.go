package main

import (
	"flag"
	"testing"

	"golang.org/x/tools/cover"

	"github.com/troupemq/troupe/sim"
)

var generated = flag.Uint64("generated", 0, "how many generated seeds TestSimulation runs")

// TestSimulation is what the command measures.
func TestSimulation(t *testing.T) {
	if *generated == 0 {
		t.Skip("the command runs this")
	}
	run := func(s *sim.Scenario, seed uint64) {
		if result := s.Run(seed); result.Failed() {
			t.Errorf("%v\nreplay with: %s", result.Violations[0], result.Command())
		}
	}
	for seed := range *generated {
		run(sim.Pick(seed+1), seed+1)
	}
	for _, s := range sim.Scenarios() {
		if !s.Generated() {
			run(s, 1)
		}
	}
}

func TestOnlyTheSecondTallyLeavesFilesOut(t *testing.T) {
	file := func(name string, covered, missed int) *cover.Profile {
		return &cover.Profile{FileName: module + name, Blocks: []cover.ProfileBlock{{NumStmt: covered, Count: 1}, {NumStmt: missed}}}
	}
	whole, simulated := count([]*cover.Profile{file("journal/commit.go", 9, 1), file("journal/dir_disk.go", 1, 19), file("actors/queue.go", 5, 5)}, "journal")
	if whole != (tally{10, 30}) || simulated != (tally{9, 10}) {
		t.Errorf("whole %v, simulated %v", whole, simulated)
	}
}
