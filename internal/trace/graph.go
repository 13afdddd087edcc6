package trace

import (
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/badinput"
	"github.com/loadline/loadline/internal/workload"
)

const graphKey = "session_context"

// linkAsStated reorders requests so that parents come first, and links the nodes as the rows say.
func (a *assembler) linkAsStated(nodes []workload.Node, requests []request) error {
	position, err := a.sortGraph(requests)
	if err != nil {
		return err
	}
	for i := range requests {
		r, node := &requests[i], &nodes[i]
		for _, parent := range r.graph.after {
			node.After = append(node.After, position(parent))
		}
		if r.graph.history != workload.NoHistory {
			node.History = position(r.graph.history)
		}
		if a.options.Replay == "serial" && i > 0 && !slices.Contains(node.After, i-1) {
			node.After = append(node.After, i-1)
		}
		node.Think, node.NotBefore = max(0, r.delay), r.graph.notBefore
	}
	return nil
}

// inOrder reports whether each node's id is its position and its parents come before it, as nearly always.
func inOrder(requests []request) bool {
	for i := range requests {
		g := &requests[i].graph
		if !g.stated || g.id != i || g.history < workload.NoHistory || g.history >= i ||
			slices.ContainsFunc(g.after, func(parent int) bool { return parent < 0 || parent >= i }) {
			return false
		}
	}
	return true
}

func (a *assembler) sortGraph(requests []request) (position func(id int) int, err error) {
	if inOrder(requests) {
		return func(id int) int { return id }, nil
	}
	walk := graphWalk{file: a.file, byID: map[int]request{}, position: map[int]int{}}
	for _, r := range requests {
		if !r.graph.stated {
			return nil, badinput.At(a.file, r.line, graphKey, "is missing; give it on every row of a session, or on none")
		}
		if twin, taken := walk.byID[r.graph.id]; taken {
			return nil, badinput.At(a.file, r.line, graphKey, "node %d is already on line %d", r.graph.id, twin.line)
		}
		walk.byID[r.graph.id] = r
	}
	for _, r := range requests {
		if err := walk.visit(r); err != nil {
			return nil, err
		}
	}
	copy(requests, walk.sorted)
	return func(id int) int { return walk.position[id] }, nil
}

type graphWalk struct {
	file     string
	byID     map[int]request
	position map[int]int // or onPath
	path     []int
	sorted   []request
}

const onPath = -1

func (w *graphWalk) visit(r request) error {
	id := r.graph.id
	if position, seen := w.position[id]; seen && position == onPath {
		return w.cycle(r)
	} else if seen {
		return nil
	}
	w.position[id], w.path = onPath, append(w.path, id)
	needs := r.graph.after
	if r.graph.history != workload.NoHistory {
		needs = append(slices.Clone(needs), r.graph.history)
	}
	for _, needed := range needs {
		parent, known := w.byID[needed]
		if !known {
			return badinput.At(w.file, r.line, graphKey, "node %d needs node %d, which its session does not have", id, needed)
		}
		if err := w.visit(parent); err != nil {
			return err
		}
	}
	w.position[id], w.path, w.sorted = len(w.sorted), w.path[:len(w.path)-1], append(w.sorted, r)
	return nil
}

func (w *graphWalk) cycle(r request) error {
	var names []string
	for _, id := range append(w.path[slices.Index(w.path, r.graph.id):], r.graph.id) {
		names = append(names, strconv.Itoa(id))
	}
	return badinput.At(w.file, r.line, graphKey, "these nodes wait for each other in a cycle: %s", strings.Join(names, " → "))
}
