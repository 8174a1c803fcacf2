package clusterinfo

// An Outlook is what a member knows of where some of its queues' messages could go.
type Outlook struct {
	Status
	// Elsewhere has, for each queue that was asked about, the other members that have consumers
	// of its name, or had some when they were last in reach.
	Elsewhere [][]Demand
}

// A Demand is another member's consumers of a queue.
type Demand struct {
	Member Member
	// Filters is empty if they may take anything.
	Filters []string
	// Sole says that the member gets everything, for its exclusive consumer. HasGroups says that some groups are its own.
	Sole, HasGroups bool
	// Awaited says that messages wait here which it may take.
	Awaited bool
}
