package trace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/graph"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/traffic/workload"
)

const graphKey = "session_context"

// linkAsStated reorders requests so that parents come first, and links the nodes as the rows say.
func (a *assembler) linkAsStated(nodes []workload.Node, requests []row) error {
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
		node.Think = max(0, r.delay)
		node.NotBefore = r.graph.notBefore
	}
	return nil
}

// inOrder reports whether each node's id is its position and its parents come before it, as nearly always.
func inOrder(requests []row) bool {
	for i := range requests {
		g := &requests[i].graph
		if !g.stated || g.id != i || g.history < workload.NoHistory || g.history >= i ||
			slices.ContainsFunc(g.after, func(parent int) bool { return parent < 0 || parent >= i }) {
			return false
		}
	}
	return true
}

func (a *assembler) sortGraph(requests []row) (position func(id int) int, err error) {
	if inOrder(requests) {
		return func(id int) int { return id }, nil
	}
	byID := map[int]row{}
	for _, r := range requests {
		if !r.graph.stated {
			return nil, badinput.At(a.file, r.line, graphKey, "is missing; give it on every row of a session, or on none")
		}
		if twin, taken := byID[r.graph.id]; taken {
			return nil, badinput.At(a.file, r.line, graphKey, "node %d is already on line %d", r.graph.id, twin.line)
		}
		byID[r.graph.id] = r
	}
	for _, r := range requests {
		for _, id := range needs(r) {
			if _, known := byID[id]; !known {
				return nil, badinput.At(a.file, r.line, graphKey, "node %d needs node %d, which its session does not have", r.graph.id, id)
			}
		}
	}
	order, cycle := graph.Order(byID, needs)
	if cycle != nil {
		names := strings.ReplaceAll(strings.Trim(fmt.Sprint(cycle), "[]"), " ", " → ")
		return nil, badinput.At(a.file, byID[cycle[0]].line, graphKey, "these nodes wait for each other in a cycle: %s", names)
	}
	positions := make(map[int]int, len(order))
	for i, id := range order {
		requests[i], positions[id] = byID[id], i
	}
	return func(id int) int { return positions[id] }, nil
}

func needs(r row) []int {
	if r.graph.history == workload.NoHistory {
		return r.graph.after
	}
	return append(slices.Clip(r.graph.after), r.graph.history)
}
