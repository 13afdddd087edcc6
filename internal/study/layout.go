package study

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/scenario"
)

// LayoutPath is an axis that is no option. Its values are colocated, and splits
// like 1p3d, which turn the one pool into a prefill pool and a decode pool.
const LayoutPath = "layout"

var splitForm = regexp.MustCompile(`^([1-9]\d{0,4})p([1-9]\d{0,4})d$`)

// Splits lists every way to divide so many replicas between prefill and decode.
func Splits(replicas int) (splits []string) {
	for prefill := 1; prefill < replicas; prefill++ {
		splits = append(splits, fmt.Sprintf("%dp%dd", prefill, replicas-prefill))
	}
	return splits
}

// OnlyPool returns a scenario's pool, or nil if it has several.
func OnlyPool(s *scenario.Scenario) *scenario.Pool {
	for _, pool := range s.Cluster.Pools {
		if len(s.Cluster.Pools) == 1 {
			return pool
		}
	}
	return nil
}

func setLayout(s *scenario.Scenario, layout string) error {
	pool, counts := OnlyPool(s), splitForm.FindStringSubmatch(strings.ToLower(layout))
	switch {
	case pool == nil:
		return errors.New("a layout divides one pool, and this scenario has several; vary the replicas of each instead")
	case strings.EqualFold(layout, "colocated"):
		// The link is there for the other layouts, and would draw a warning that it has no effect.
		s.Cluster.Transfer, s.Cluster.Router.Prefill = *scenario.Default[scenario.Transfer](), *scenario.Default[scenario.PrefillRouter]()
		return nil
	case counts == nil:
		return fmt.Errorf("%q is not a layout; write colocated, a split of prefill and decode replicas like 1p3d, or pd for every split", layout)
	}
	s.Cluster.Pools = map[string]*scenario.Pool{}
	for i, role := range []string{poolrole.Prefill, poolrole.Decode} {
		part := schema.Clone(pool)
		part.Role = role
		part.Replicas, _ = strconv.Atoi(counts[1+i])
		s.Cluster.Pools[role] = part
	}
	return nil
}
