package report

import (
	"fmt"
	"strings"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study/deploy"
	"github.com/loadline/loadline/internal/study/design"
)

// addLaunch adds the lines that start a cluster, and under each what it cannot give.
func addLaunch(p *page.Page, launch *deploy.Launch) {
	if launch == nil {
		return
	}
	for _, pool := range launch.Pools {
		for node, line := range pool.Lines {
			var about []string
			if len(launch.Pools) > 1 {
				about = append(about, fmt.Sprintf("%s of %s", page.Counted(pool.Replicas, "replica"), pool.Name))
			}
			if len(pool.Lines) > 1 {
				about = append(about, fmt.Sprint("node ", node))
			}
			if len(about) > 0 {
				line += "  # " + strings.Join(about, ", ")
			}
			p.Commandf("Launch", "%s", line)
		}
		for _, gap := range pool.Gaps {
			p.Factf("", "%s", gap)
		}
	}
	for _, gap := range launch.Gaps {
		p.Factf("", "%s", gap)
	}
}

// DesignText describes a fleet in a few words, like 6 × dp8 ep prefill + 1 × dp32 ep spec2 decode.
func DesignText(pools []design.PoolDescription) string {
	var parts []string
	for _, pool := range pools {
		words := []string{page.Count(pool.Replicas), "×"}
		if pool.GPU != pools[len(pools)-1].GPU {
			words = append(words, pool.GPU)
		}
		if pool.TP > 1 || pool.DP == 1 {
			words = append(words, fmt.Sprint("tp", pool.TP))
		}
		if pool.PP > 1 {
			words = append(words, fmt.Sprint("pp", pool.PP))
		}
		if pool.DP > 1 {
			words = append(words, fmt.Sprint("dp", pool.DP))
		}
		if pool.ExpertParallel {
			words = append(words, "ep")
		}
		if pool.SpeculativeTokens > 0 && pool.Role != poolrole.Prefill {
			words = append(words, fmt.Sprint("spec", pool.SpeculativeTokens))
		}
		if len(pools) > 1 {
			words = append(words, pool.Name)
		}
		parts = append(parts, strings.Join(words, " "))
	}
	return strings.Join(parts, " + ")
}
