package drl

import "stormbridge/policy/neural"

// Graphs are the encoders' inputs: the features of nodes, row by row, and the edges of each mean.
type Graphs struct {
	Components, Machines []float32
	// Near has the downstream neighbours, and then the upstream ones.
	Near                                         [2][]neural.Edge
	AllComponents, AllMachines, ToRack, FromRack []neural.Edge
}

// Step is the decoder's input for one executor, in all episodes.
type Step struct {
	// Features has a row for each episode. Own brings it the executor's component, and Upstream the sites of its senders.
	Features      []float32
	Own, Upstream []neural.Edge
	// Options has a row for each. Episodes and Sites say whose it is, and Taken lists those that were chosen.
	Options                []float32
	Episodes, Sites, Taken []int
}

// Trace is all that the network saw and did in a lesson, so that another implementation can be held against it.
type Trace struct {
	Graphs
	Steps []Step
	// Advantages is by episode.
	Advantages []float32
	Curiosity  float32
}
