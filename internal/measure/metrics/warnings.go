package metrics

import (
	"fmt"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/result"
)

// shortRunFactor is how many request lifetimes the arrivals must span for the
// empty start and the drain at the end not to colour the figures.
const shortRunFactor = 4

func (c *Collector) warn(summary *result.Summary, all *Totals) (notices notice.List) {
	judged, unsuccessful := all.judged()
	switch {
	case summary.Requests.Total == 0 && summary.WarmupRequests > 0:
		notices.Warnf(notice.NothingMeasured, "All %d requests fell in the warm-up, so nothing was measured: run for longer or shorten the warm-up.", summary.WarmupRequests)
	case summary.Requests.Total == 0:
		notices.Warnf(notice.NothingMeasured, "No request was sent, so nothing was measured.")
	case unsuccessful > 0:
		notices.Warnf(notice.RequestsFailed, "%d of %d requests did not succeed, and the latencies leave them out%s.", unsuccessful, judged, describeReason(all.Reasons))
	}
	if c.openLoop {
		notices.Add(c.warnOfUnsteadiness(summary, all)...)
	}
	// Only a cap makes a simulated client late.
	if late, ttft := summary.Lateness, summary.TTFT; summary.Mode == "run" && !summary.Overloaded && late != nil && ttft != nil && late.Mean > ttft.Mean {
		notices.Warnf("held-back", "A concurrency limit held requests back for %v s on average, which the latencies leave out. "+
			"Raise it, or for a closed loop use --arrival asap and no rate.", sigfig.Round(late.Mean/1e3, 3))
	}
	return notices
}

func (c *Collector) warnOfUnsteadiness(summary *result.Summary, all *Totals) (notices notice.List) {
	if first, last, growing := c.timeline.growth(); growing {
		summary.Overloaded = true
		notices.Warnf(notice.Overloaded, "The queue never settled: the mean wait grew from %v s in the first quarter of the run to %v s in the last, "+
			"so these latencies depend on how long the run lasts.", sigfig.Round(first, 3), sigfig.Round(last, 3))
		return notices
	}
	const fewRequests = 20 // below this, nobody expects a steady state
	arrivalsS := (all.LastDue - all.FirstDue).Seconds()
	if e2e := summary.E2E; e2e != nil && e2e.Count >= fewRequests && arrivalsS > 0 && summary.WarmupRequests == 0 && arrivalsS < shortRunFactor*e2e.Mean/1e3 {
		notices.Warnf("short-run", "Requests arrived for only %v s and took %v s each, too short to reach a steady state: "+
			"latency and throughput may both read low. Raise --requests or --duration.", sigfig.Round(arrivalsS, 3), sigfig.Round(e2e.Mean/1e3, 3))
	}
	return notices
}

// CommonestFailure returns the reason with the highest count, or nothing. A cancellation on purpose is no failure.
// One failure can make many later requests be skipped, so those count only if their cause is not among the reasons.
func CommonestFailure(counts map[string]int) (commonest string) {
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		isCause := reason != call.HungUp && reason != call.SkippedAfterCancel && reason != call.SkippedAfterFailure
		if isCause && (commonest == "" || counts[reason] > counts[commonest]) {
			commonest = reason
		}
	}
	if commonest == "" && counts[call.SkippedAfterFailure] > 0 {
		return call.SkippedAfterFailure
	}
	return commonest
}

func describeReason(counts map[string]int) string {
	commonest := CommonestFailure(counts)
	if commonest == "" {
		return ""
	}
	return fmt.Sprintf(" (%d: %s)", counts[commonest], commonest)
}
