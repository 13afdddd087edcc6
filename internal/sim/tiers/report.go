package tiers

import (
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// USDPerHour prices a cluster's tiers when its pools have so many replicas.
func USDPerHour(cluster *scenario.Cluster, replicas map[string]float64) (usd float64) {
	for _, name := range cluster.TierNames() {
		kind := tierKind{Tier: cluster.Tiers[name]}
		usd += kind.copies(replicas) * kind.usdPerHour()
	}
	return usd
}

// copies counts the tier's stores when the pools have so many replicas.
func (k *tierKind) copies(replicas map[string]float64) (copies float64) {
	if k.Shared {
		return 1
	}
	for _, pool := range slices.Sorted(maps.Keys(replicas)) {
		if k.serves(pool) {
			copies += replicas[pool]
		}
	}
	return copies
}

// usdPerHour is the price of one store.
func (k *tierKind) usdPerHour() float64 {
	return k.USDPerGBMonth * float64(*k.Size) / 1e9 / clock.HoursPerMonth
}

// Figures describes each tier after a run of so many seconds, in which the pools had so many replicas on average.
func (t *Set) Figures(seconds float64, replicas map[string]float64) []result.Tier {
	var all []result.Tier
	for _, kind := range t.kinds {
		figures := kind.summarize(kind.copies(replicas) * seconds)
		figures.HitRate = float64(figures.HitTokens) / float64(max(1, t.promptTokens))
		all = append(all, figures)
	}
	return all
}

func (k *tierKind) summarize(paidSeconds float64) result.Tier {
	var reading, writing float64
	for _, store := range k.stores {
		store.Expire()
		reading += store.Reads.Use().Busy.Seconds()
		if store.Writes != store.Reads {
			writing += store.Writes.Use().Busy.Seconds()
		}
	}
	figures := k.figures
	if paidSeconds > 0 {
		figures.Busy = min(1, reading/paidSeconds)
		figures.WriteBusy = min(1, writing/paidSeconds)
		figures.USD = k.usdPerHour() * paidSeconds / 3600
	}
	return figures
}

// Warnings names the tiers that did nothing, or were the bottleneck.
func Warnings(tiers []result.Tier) (warnings notice.List) {
	for _, t := range tiers {
		slow, unused := notice.About("tier-slow", t.Name), notice.About("tier-unused", t.Name)
		switch skipped := float64(t.SkippedBytes) / float64(max(1, t.SkippedBytes+t.WrittenBytes)); {
		case skipped >= 0.01:
			warnings.Warnf(slow, "Tier %s was too slow to take %.0f%% of the KV written to it, which lowers its hit rate.", t.Name, 100*skipped)
		case t.Busy > 0.9:
			warnings.Warnf(slow, "Tier %s had its link busy %.0f%% of the time, so loads were slow.", t.Name, 100*t.Busy)
		case t.Loads == 0 && t.DeclinedTokens > 0:
			warnings.Warnf(unused, "Tier %s was never loaded from: computing was always faster.", t.Name)
		case t.Loads == 0:
			warnings.Warnf(unused, "Tier %s was never loaded from: it had no prefix that the caches above it lacked.", t.Name)
		}
	}
	return warnings
}
