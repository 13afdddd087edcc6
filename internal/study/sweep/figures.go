package sweep

import "github.com/loadline/loadline/internal/study"

// A figures value is all that an answer says of one point, except its summary. A large sweep keeps many, so it is small.
type figures struct {
	index           int
	error           string // why the point could not be run
	limit           *study.Limit
	met, overloaded int       // seeds
	metrics         []Metric  // only those that every seed has
	samples         []float64 // for each metric in turn, its value on each seed
}

func (f *figures) samplesAt(metric int) []float64 {
	seeds := len(f.samples) / len(f.metrics)
	return f.samples[metric*seeds:][:seeds]
}

// samplesOf is nil for a metric that the point lacks.
func (f *figures) samplesOf(name string) []float64 {
	for i := range f.metrics {
		if f.metrics[i].Name == name {
			return f.samplesAt(i)
		}
	}
	return nil
}

// estimate has an N of 0 for a metric that the point lacks.
func (f *figures) estimate(name string) study.Interval {
	if samples := f.samplesOf(name); samples != nil {
		return study.Estimate(samples)
	}
	return study.Interval{}
}

// A pointRuns holds the results of one point, one for each seed. If a seed could not be run, it holds that one alone.
type pointRuns struct {
	*figures
	seeds    []*jobResult
	readings [][]reading
}

// runsOf returns nil for a point that is not finished. The depth is that of the first seed's summary.
func (w *Sweep) runsOf(point int, d depth) (*pointRuns, error) {
	r := &pointRuns{figures: &figures{index: point}}
	for seed := range w.Seeds {
		o, err := w.readJob(point*w.Seeds+seed, d)
		if o == nil {
			return nil, err
		}
		if o.Summary == nil {
			return &pointRuns{figures: &figures{index: point, error: o.Error, limit: o.Limit}, seeds: []*jobResult{o}}, nil
		}
		r.add(o, w.view)
		d = outline
	}
	r.limit = r.seeds[0].Limit
	r.collectSamples()
	return r, nil
}

func (r *pointRuns) add(o *jobResult, view View) {
	r.seeds = append(r.seeds, o)
	r.readings = append(r.readings, o.readings(view))
	if o.Summary.Overloaded || o.Summary.UnsentShare > study.ToleratedErrors {
		r.overloaded++
	}
	if o.Summary.Met() && (o.Capacity == nil || *o.Capacity > 0) {
		r.met++
	}
}

func (r *pointRuns) collectSamples() {
	seeds := len(r.seeds)
	last := r.readings[seeds-1]
	r.metrics = make([]Metric, 0, len(last))
	r.samples = make([]float64, 0, len(last)*seeds)
	for _, wanted := range last {
		for _, readings := range r.readings[:seeds-1] {
			if i := indexOf(readings, wanted.Name); i >= 0 {
				r.samples = append(r.samples, readings[i].value)
			}
		}
		r.samples = append(r.samples, wanted.value)
		if len(r.samples) == (len(r.metrics)+1)*seeds {
			r.metrics = append(r.metrics, wanted.Metric)
		}
		r.samples = r.samples[:len(r.metrics)*seeds]
	}
}
