// Package history reads from Prometheus what a fleet of inference servers did, window by window.
package history

import (
	"math"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/core/notice"
)

// A Query says which Prometheus to ask, about which servers and which time.
type Query struct {
	URL string
	// Token is a bearer token, or empty. TokenVariable names the variable that it comes from, for messages.
	Token, TokenVariable string
	// Selector holds label matchers, such as namespace="prod".
	Selector string
	// Model chooses among several values of the label model_name, if it is one of them.
	Model    string
	From, To time.Time
	// Window is the length of a window. With 0, it is chosen from the range and the scrape interval.
	Window time.Duration
	// Timeout limits each request.
	Timeout time.Duration
}

// A History is a fleet's metrics over equal windows of time.
type History struct {
	Engine string // as scenario.Engine.Kind names it
	Model  string // the label model_name, if there is one
	From   time.Time
	Window time.Duration
	// Windows has at least one in which requests ended.
	Windows []Window
	// Split says that prefill and decode run in separate pools. The windows then describe the decode pool, but for their hit rates.
	Split   bool
	Config  Config
	Notices notice.List
}

// Config holds the settings that the engines export. One that they do not is 0, or nil.
type Config struct {
	Ranks                     int // data-parallel ranks of a replica
	BlockSize, KVBlocks       int // for each rank
	KVTokens                  int // for each rank, where the engine does not count in blocks
	MaxSeqs, MaxBatchedTokens int
	MemoryShare               float64
	KVDtype                   string
	PrefixCaching             *bool
}

// A Window is what the fleet did in one stretch of time.
type Window struct {
	// Complete is false if scrapes are missing from much of it, so that its counts are too low.
	Complete bool
	// Replicas counts a replica that was up for a part of the window as that fraction.
	Replicas, PrefillReplicas float64

	Finished                float64 // requests
	CacheQueries, CacheHits float64 // tokens
	Input, Output           Histogram
	// These are in seconds. ITL has a sample for each token, and the others one for each request.
	TTFT, TPOT, ITL, E2E Histogram

	// Running and Waiting are the mean numbers of requests in the whole fleet, and KVUse is the mean share of its caches.
	// PeakRunning is the largest batch of any rank. Each is NaN if it is not exported.
	Running, Waiting, KVUse, PeakRunning float64
}

// A Histogram counts samples. Bounds and Below are empty if only the mean is known.
type Histogram struct {
	Count, Sum float64
	// Below[i] samples were at most Bounds[i]. The bounds are finite, and in rising order.
	Bounds, Below []float64
}

// Mean is 0 if there are no samples.
func (h Histogram) Mean() float64 {
	if h.Count <= 0 {
		return 0
	}
	return h.Sum / h.Count
}

// Add pools the samples of another window of the same history.
func (h *Histogram) Add(other Histogram) {
	h.Count += other.Count
	h.Sum += other.Sum
	if h.Bounds == nil {
		h.Bounds = other.Bounds
		h.Below = slices.Clone(other.Below)
		return
	}
	for i := range other.Below {
		h.Below[i] += other.Below[i]
	}
}

// Total pools the complete windows. Only its counts and histograms mean anything.
func (h *History) Total() (total Window) {
	for _, w := range h.Windows {
		if !w.Complete {
			continue
		}
		total.Finished += w.Finished
		total.CacheQueries += w.CacheQueries
		total.CacheHits += w.CacheHits
		total.Input.Add(w.Input)
		total.Output.Add(w.Output)
	}
	return total
}

// HitRate is the share of the prompt tokens that the prefix cache supplied.
func (w *Window) HitRate() float64 {
	if w.CacheQueries <= 0 {
		return 0
	}
	return min(1, w.CacheHits/w.CacheQueries)
}

// Rates gives the arrivals per second in each window. Servers count requests as they end, so the growth
// of those in flight is added. An incomplete window gets the rate on the line between its complete neighbours.
func (h *History) Rates() []float64 {
	rates, previous := make([]float64, len(h.Windows)), -1
	for i, w := range h.Windows {
		if !w.Complete {
			continue
		}
		rates[i] = max(0, w.Finished+h.growth(i)) / h.Window.Seconds()
		for gap := previous + 1; gap < i; gap++ {
			rates[gap] = rates[i]
			if previous >= 0 {
				rates[gap] = rates[previous] + (rates[i]-rates[previous])*float64(gap-previous)/float64(i-previous)
			}
		}
		previous = i
	}
	for gap := previous + 1; gap < len(rates); gap++ {
		rates[gap] = rates[previous]
	}
	return rates
}

// growth estimates how many more requests were in flight at the end of a window than at its start.
func (h *History) growth(i int) float64 {
	if i == 0 || i == len(h.Windows)-1 || !h.Windows[i-1].Complete || !h.Windows[i+1].Complete {
		return 0
	}
	before, after := &h.Windows[i-1], &h.Windows[i+1]
	if growth := (after.Running + after.Waiting - before.Running - before.Waiting) / 2; !math.IsNaN(growth) {
		return growth
	}
	return 0
}
