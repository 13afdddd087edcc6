package sweep

import (
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/study"
)

// A View says how to compare the points. It changes nothing that is run or stored.
type View struct {
	// Baseline names a point by some of its values, like router=random. By default it is the first that could be run.
	Baseline string
	// Focus is the metric to rank by. By default the capacity, the first objective's, or ttft.p99.
	Focus string
	// Front is two metrics to trade off. By default the focus, and the cost or else the throughput.
	Front []string
}

// named lists the metrics that the view asks for. The first is empty if it has no focus.
func (v View) named() []string { return append([]string{v.Focus}, v.Front...) }

// checkView finds what is wrong with a view before anything is run.
func (w *Sweep) checkView(view View) error {
	if len(view.Front) != 0 && len(view.Front) != 2 {
		return badinput.At("--front", 0, "", "write two metrics, like usd_per_hour,ttft.p99")
	}
	if len(view.Front) == 2 && view.Front[0] == view.Front[1] {
		return badinput.At("--front", 0, "", "a Pareto frontier trades one metric against another; write two different ones, like usd_per_hour,ttft.p99")
	}
	names := slices.Clone(usualNames)
	for _, o := range study.Objectives(w.base) {
		names = append(names, strings.TrimSuffix(o.Metric+"."+o.Statistic, "."))
	}
	for tier := range w.base.Cluster.Tiers {
		names = append(names, TierHitRate+tier)
	}
	slices.Sort(names[len(usualNames):])
	for _, name := range view.named() {
		_, inTable := metric.Named(name)
		switch bare := name[strings.LastIndex(name, ":")+1:]; {
		case name == Capacity && !w.Capacity:
			return badinput.Errorf("only a sweep with --capacity has that metric")
		case name != "" && !inTable && bare != metric.GoodputShare && !slices.Contains(names, bare):
			return badinput.Errorf("%q is not a metric of this sweep; %s", name, badinput.Suggest(name, names))
		}
	}
	_, err := w.Axes.Find(view.Baseline)
	return err
}

// Reopen returns the jobs of a saved sweep, whose answer takes this view.
func (v View) Reopen(d *study.Definition) (*study.Batch, error) {
	w, err := Open(d, study.Simulator)
	if err != nil {
		return nil, err
	}
	return w.Batch, w.setView(v)
}

func (w *Sweep) setView(view View) error {
	w.view = view
	return w.checkView(view)
}
