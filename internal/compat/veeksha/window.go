package veeksha

import (
	"cmp"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/core/clock"
)

const maxObserved = "max_observed"

// windowOptions choose the stretches of a run in which enough requests are decoding.
type windowOptions struct {
	Least    any    `json:"min_active_requests"` // a count, or maxObserved
	Resolved int    `json:"resolved_min_active_requests"`
	Strategy string `json:"selection_strategy"`
	// Neither changes anything here: every chunk has its own time, and a reply that comes whole has no gaps.
	Anchored  bool `json:"anchor_to_client_pickup"`
	Streaming bool `json:"require_streaming"`
}

func (c *config) decodeWindow(channel compat.Section) *windowOptions {
	channel.Key("type").Choice("text", "text")
	section := channel.Key("decode_window_config")
	if !get(c, channel.Key("decode_window_enabled"), false) {
		section.Ignore("decode_window_enabled is off")
		return nil
	}
	o := &windowOptions{
		Strategy: c.choice(section.Key("selection_strategy"), "longest", "first", "all"),
		Anchored: get(c, section.Key("anchor_to_client_pickup"), true), Streaming: get(c, section.Key("require_streaming"), true),
	}
	if least := section.Key("min_active_requests"); compat.Read(least, "") == maxObserved {
		o.Least = get(c, least, "")
	} else {
		o.Resolved = c.count(least, 1, 1)
		o.Least = o.Resolved
	}
	return o
}

// decodeWindow is decode_window_metrics.json.
type decodeWindow struct {
	Config   windowOptions `json:"config"`
	Eligible struct {
		Rows     int `json:"total_request_rows"`
		Eligible int `json:"eligible"`
	} `json:"eligible_requests"`
	Windows struct {
		Candidates int       `json:"num_candidate_segments"`
		Selected   int       `json:"num_selected_segments"`
		TotalS     float64   `json:"total_duration_s"`
		Each       []stretch `json:"per_window"`
	} `json:"windows"`
	Gaps statistics `json:"tbc_in_window_stats"`
}

type stretch struct {
	Index     int     `json:"window_index"`
	StartS    float64 `json:"start"`
	EndS      float64 `json:"end"`
	DurationS float64 `json:"duration_s"`
	Gaps      int     `json:"tbc_count"`
}

func decodeWindowOf(succeeded []*sentRequest, o windowOptions) *decodeWindow {
	w := new(decodeWindow)
	changes := map[clock.Time]int{} // in the number that are decoding
	for _, r := range succeeded {
		if len(r.chunks) > 1 {
			changes[r.chunks[0]]++
			changes[r.chunks[len(r.chunks)-1]]--
			w.Eligible.Eligible++
		}
	}
	chosen := o.stretches(changes)
	w.Config = o
	w.Eligible.Rows = len(succeeded)
	w.Windows.Candidates = len(chosen)
	if len(chosen) > 1 && o.Strategy == "first" {
		chosen = chosen[:1]
	} else if len(chosen) > 1 && o.Strategy == "longest" {
		chosen = []stretch{slices.MaxFunc(chosen, func(a, b stretch) int { return cmp.Compare(a.DurationS, b.DurationS) })}
	}
	for i := range chosen {
		chosen[i].Index = i
		w.Windows.TotalS += chosen[i].DurationS
	}
	w.Windows.Selected = len(chosen)
	w.Windows.Each = chosen
	w.Gaps = statisticsOf(gapsWithin(succeeded, chosen))
	return w
}

// stretches lists those in which enough requests decode, and resolves how many that is.
func (o *windowOptions) stretches(changes map[clock.Time]int) []stretch {
	moments, decoding := slices.Sorted(maps.Keys(changes)), 0
	if o.Least == maxObserved {
		for _, t := range moments {
			decoding += changes[t]
			o.Resolved = max(o.Resolved, decoding)
		}
	}
	found, start := []stretch{}, clock.Time(0)
	for _, t := range moments {
		was := decoding >= o.Resolved
		decoding += changes[t]
		if is := decoding >= o.Resolved; is && !was {
			start = t
		} else if was && !is {
			found = append(found, stretch{StartS: start.Seconds(), EndS: t.Seconds(), DurationS: (t - start).Seconds()})
		}
	}
	return found
}

// gapsWithin takes each gap that ends in a stretch, bounds included, and counts it there.
func gapsWithin(requests []*sentRequest, stretches []stretch) compat.Samples {
	var gaps []float64
	for _, r := range requests {
		for i, gap := range r.gaps() {
			end := r.chunks[i+1].Seconds()
			at, _ := slices.BinarySearchFunc(stretches, end, func(s stretch, t float64) int { return cmp.Compare(s.EndS, t) })
			if at < len(stretches) && stretches[at].StartS <= end {
				gaps = append(gaps, gap)
				stretches[at].Gaps++
			}
		}
	}
	return compat.Sorted(gaps)
}
