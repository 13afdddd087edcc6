package plan

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study/design"
	"github.com/loadline/loadline/result"
)

// The cheapest of many fleets tends to be the one whose step times are the most optimistic, and those that
// were never measured err the most. So an answer that was not measured comes with a safer fleet.

// firmerLevels lists the levels of evidence that a fleet could do better with, the firmest first.
func firmerLevels(f *Fleet) []result.TrustLevel {
	if !f.Unmeasured() {
		return nil
	}
	return slices.DeleteFunc([]result.TrustLevel{result.Measured, result.Near}, func(level result.TrustLevel) bool { return latency.CompareLevels(level, f.Trust.Level) >= 0 })
}

// cheapestWith returns the cheapest of the fleets that have at least this evidence, or nil.
func cheapestWith(evidence result.TrustLevel, fleets []Fleet) (cheapest *Fleet) {
	for _, f := range fleets {
		if latency.CompareLevels(f.Trust.Level, evidence) <= 0 && (cheapest == nil || f.USDPerHour < cheapest.USDPerHour) {
			cheapest = &f
		}
	}
	return cheapest
}

// saferAmong returns the cheapest of the best-evidenced fleets, or nil if none rests on more than the first, which is the answer.
func saferAmong(fleets []Fleet) *Fleet {
	if len(fleets) == 0 {
		return nil
	}
	for _, evidence := range firmerLevels(&fleets[0]) {
		if f := cheapestWith(evidence, fleets); f != nil {
			return f
		}
	}
	return nil
}

// searchSafer looks among the designs with more evidence than the answer of a full search, whose rows keep only their cheapest.
// It returns nil unless it beats those rows. A fleet that is confirmed and costs no more than the answer takes its place in results.
func searchSafer(ctx context.Context, searches []*fullSearch, results []searchResult) (*Fleet, error) {
	var rows []Fleet
	for _, job := range rank(results) {
		rows = append(rows, *results[job].Fleet)
	}
	for _, evidence := range firmerLevels(&rows[0]) {
		g := goal{upTo: design.SeparatePools, evidence: evidence, below: math.Inf(1), effort: minorEffort}
		if searches[0].isHuge() { // Separate pools would need a run of the whole fleet.
			g.upTo = design.Speculation
		}
		row := cheapestWith(evidence, rows)
		if row != nil {
			g.below = row.USDPerHour
		}
		fs, fleet, err := cheapestOfAll(ctx, searches, g)
		switch {
		case err != nil:
			return nil, err
		case fleet != nil:
			return fs.offerSafer(ctx, fleet, results)
		case row != nil:
			return nil, nil
		}
	}
	return nil, nil
}

// offerSafer describes a fleet with more evidence than the answer, or makes it the answer and returns nil.
func (fs *fullSearch) offerSafer(ctx context.Context, f design.Fleet, results []searchResult) (*Fleet, error) {
	if present := &results[rank(results)[0]]; f.USDPerHour(fs.template) <= present.Fleet.USDPerHour {
		confirmed, winner, err := fs.overtake(ctx, f, present)
		if winner != nil {
			results[fs.job] = *winner
		}
		if err != nil || winner != nil || confirmed == nil {
			return nil, err
		}
		f = confirmed
	}
	found, err := fs.describeRival(ctx, f)
	if err != nil {
		return nil, err
	}
	return found.Fleet, nil
}

// evidenceCaveats warns if there is a safer fleet than the first.
func evidenceCaveats(ranked []Fleet, safer *Fleet) (warnings notice.List) {
	if safer == nil {
		return nil
	}
	first, evidence := &ranked[0], "rests on measurements"
	if safer.Unmeasured() {
		evidence = "is near a measured one"
	}
	fleet := fmt.Sprintf("%d × %s", safer.GPUs, safer.GPU)
	if safer.Engine != first.Engine {
		fleet += " with " + safer.Engine
	}
	warnings.Warnf("not-measured", "This set-up was not measured on %s, and a search favours whatever is predicted too fast, so benchmark a replica before you buy. "+
		"The cheapest fleet found that %s is %s, at $%.2f an hour.", first.GPU, evidence, fleet, safer.USDPerHour)
	return warnings
}
