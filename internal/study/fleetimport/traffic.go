package fleetimport

import (
	"cmp"
	"math"
	"time"

	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/live/history"
	"github.com/loadline/loadline/scenario"
)

// A level is a stretch of windows in which the rate was the same but for chance.
type level struct {
	from, windows int
	rate          float64
}

// maxLevels keeps a scenario within its limit on spikes, and short enough to read.
const maxLevels = 300

// levelsOf merges neighbouring windows whose counts Poisson arrivals would explain. It keeps the total.
func levelsOf(rates []float64, window time.Duration) []level {
	for tolerance := 0.02; ; tolerance *= 1.5 {
		var levels []level
		for i, rate := range rates {
			if n := len(levels); n > 0 {
				last := &levels[n-1]
				if chance := 2 * math.Sqrt(max(last.rate, rate)/window.Seconds()); math.Abs(rate-last.rate) <= max(chance, tolerance*max(last.rate, rate)) {
					last.windows++
					last.rate += (rate - last.rate) / float64(last.windows)
					continue
				}
			}
			levels = append(levels, level{i, 1, rate})
		}
		if len(levels) <= maxLevels {
			return levels
		}
	}
}

// placePrefix makes a stated prefix a part of the imported lengths, which are those of whole prompts.
func (im *importer) placePrefix(s *scenario.Scenario) error {
	switch prefix := im.client.Prefix; {
	case prefix == nil || im.client.Input != nil:
	case prefix.Text != "":
		return s.Locate(badinput.Field(&s.Clients["default"].Prefix.Text, "the metrics count whole prompts, to which a literal prefix would be added; give its length in tokens"))
	case prefix.Tokens > 0:
		prefix.Within = true
	}
	return nil
}

// checkPrefix warns if a stated prefix cannot give the observed hit rate, since the fit would put the difference down to the speed of prefill.
func (im *importer) checkPrefix() {
	const tolerance = 0.1
	prefix := im.client.Prefix
	if prefix == nil || im.client.Input != nil {
		return
	}
	share := prefix.Share * min(1, prefix.Fraction+float64(prefix.Tokens)/max(1, im.InputTokens))
	if math.Abs(share-im.HitRate) > tolerance {
		im.Warnf("prefix-unlike-hit-rate", "The stated prefix is about %.0f%% of a prompt, but the fleet found %.0f%% in its cache, so the time of prefill will be fitted wrongly.", 100*share, 100*im.HitRate)
	}
}

// trafficLike returns a client with the lengths and the hit rate of some windows, but for what the user has stated.
func (im *importer) trafficLike(w *history.Window) *scenario.Client {
	const usualBlock, usualContext = 16, 1 << 20
	limits := cmp.Or(im.limits, &engineLimits{blockSize: usualBlock})
	context := cmp.Or(limits.maxModelLen, usualContext)
	c := new(*im.client)
	c.Output = cmp.Or(c.Output, lengthsLike(w.Output, context/2))
	c.Input = cmp.Or(c.Input, lengthsLike(w.Input, context-int(min(4*w.Output.Mean(), float64(context/2)))))
	if c.Prefix == nil && w.HitRate() > 0.001 {
		// A cache supplies whole blocks, so on average half a block of the shared text is lost.
		c.Prefix = scenario.Default[scenario.Prefix]()
		c.Prefix.Fraction = sigfig.Round(min(1, w.HitRate()+float64(limits.blockSize)/2/max(1, w.Input.Mean())), 3)
	}
	return c
}
