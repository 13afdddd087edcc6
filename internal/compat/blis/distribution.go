package blis

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/scenario"
)

// A distribution is one of lengths or counts.
type distribution struct {
	Type   string             `yaml:"type"`
	Params map[string]float64 `yaml:"params"`
}

var parameters = map[string]struct{ required, optional []string }{
	"gaussian":         {[]string{"mean", "std_dev"}, []string{"min", "max"}},
	"exponential":      {[]string{"mean"}, []string{"min", "max"}},
	"lognormal":        {[]string{"mu", "sigma"}, []string{"min", "max"}},
	"pareto_lognormal": {[]string{"alpha", "xm", "mu", "sigma", "mix_weight"}, nil},
	"constant":         {[]string{"value"}, nil},
	"empirical":        {},
}

func constant(value int) *distribution {
	return &distribution{"constant", map[string]float64{"value": float64(value)}}
}

func gaussian(mean, stdDev, least, most float64) *distribution {
	return &distribution{"gaussian", map[string]float64{"mean": mean, "std_dev": stdDev, "min": least, "max": most}}
}

func readDistribution(s compat.Section) distribution {
	d := distribution{required(s.Key("type")).Choice("constant", slices.Sorted(maps.Keys(parameters))...), map[string]float64{}}
	s.Key("file").Ignore("the values come from params")
	params, takes := required(s.Key("params")), parameters[d.Type]
	for _, name := range takes.required {
		required(params.Key(name))
	}
	for name, value := range params.Entries {
		switch {
		case d.Type == "empirical":
			if tokens, err := strconv.Atoi(name); err != nil || tokens < 0 || tokens > maxTokens {
				value.Failf("write a number of tokens as the key, and its weight as the value")
			}
			d.Params[name] = amount(value, 0)
		case !slices.Contains(takes.required, name) && !slices.Contains(takes.optional, name):
			value.Ignore(d.Type + " takes " + strings.Join(slices.Concat(takes.required, takes.optional), ", "))
		case name == "mu":
			d.Params[name] = compat.Within(value, 0, -18.0, 18)
		default:
			d.Params[name] = compat.Within(value, 0.0, 0, maxTokens)
		}
	}
	if most := d.Params["max"]; most > 0 && d.Params["min"] > most {
		params.Key("min").Failf("%v is above max, which is %v", d.Params["min"], most)
	}
	return d
}

// tokens gives whole numbers of at least 1.
func (d *distribution) tokens() *scenario.Numbers { return d.whole(1) }

func (d *distribution) whole(least float64) *scenario.Numbers {
	return d.numbers(1, func(v float64) float64 { return max(least, math.Floor(v)) })
}

// share turns a percentage into a share.
func (d *distribution) share() *scenario.Numbers {
	return d.numbers(0.01, func(v float64) float64 { return min(v, 100) / 100 })
}

// numbers scales the distribution. exact does so for the values that it gives outright.
func (d *distribution) numbers(scale float64, exact func(float64) float64) *scenario.Numbers {
	if d == nil {
		return nil
	}
	p := d.Params
	n := &scenario.Numbers{Min: p["min"] * scale, Max: p["max"] * scale}
	switch d.Type {
	case "constant":
		return scenario.Constant(exact(p["value"]))
	case "gaussian":
		if most, bounded := p["max"]; bounded && most == p["min"] {
			return scenario.Constant(exact(most))
		} else if p["std_dev"] == 0 {
			return scenario.Constant(exact(min(max(math.Round(p["mean"]), p["min"]), cmp.Or(most, math.Inf(1)))))
		}
		n.Kind = "normal"
		n.Mean = p["mean"] * scale
		n.StdDev = p["std_dev"] * scale
	case "exponential":
		n.Kind, n.Mean = "exponential", p["mean"]*scale
	case "lognormal":
		n.Kind = "lognormal"
		n.Median = math.Exp(p["mu"]) * scale
		n.Sigma = p["sigma"]
	case "pareto_lognormal":
		n.Kind = "pareto-lognormal"
		n.Median = math.Exp(p["mu"]) * scale
		n.Sigma = p["sigma"]
		n.Alpha = p["alpha"]
		n.TailFrom = p["xm"] * scale
		n.Tail = p["mix_weight"]
	default:
		n.Kind = "empirical"
		value := func(key string) float64 { v, _ := strconv.ParseFloat(key, 64); return v }
		for _, key := range slices.SortedFunc(maps.Keys(p), func(a, b string) int { return cmp.Or(cmp.Compare(value(a), value(b)), cmp.Compare(a, b)) }) {
			n.Values = append(n.Values, exact(value(key)))
			n.Weights = append(n.Weights, p[key])
		}
	}
	return n
}

// An arrival says how sessions are spaced. A shape and a scale together set the rate too.
type arrival struct {
	Process string  `yaml:"process"`
	CV      float64 `yaml:"cv,omitempty"`
	Shape   float64 `yaml:"shape,omitempty"`
	ScaleUs float64 `yaml:"scale,omitempty"`
}

func readArrival(s compat.Section) arrival {
	a := arrival{Process: s.Key("process").Choice("poisson", "poisson", "gamma", "weibull", "constant")}
	cv, shape, scale := s.Key("cv"), s.Key("shape"), s.Key("scale")
	switch {
	case a.Process != "gamma" && a.Process != "weibull":
		for _, key := range []compat.Section{cv, shape, scale} {
			key.Ignore("only gamma and weibull arrivals take it")
		}
	case shape.Given() || scale.Given():
		a.Shape, a.ScaleUs = positive(required(shape), 1), positive(required(scale), 1)
		a.CV = amount(cv, 0) // converted specs carry it along
	default:
		a.CV = compat.Within(cv, 1, 0.01, 20)
	}
	return a
}

func (a *arrival) native() scenario.Arrival {
	native := *scenario.Default[scenario.Arrival]()
	native.Process, native.CV = a.Process, a.CV
	switch {
	case a.Process == "constant":
		native.First = "gap"
	case a.Shape > 0 && a.Process == "gamma":
		native.CV = 1 / math.Sqrt(a.Shape)
	case a.Shape > 0:
		mean := math.Gamma(1 + 1/a.Shape)
		native.CV = math.Sqrt(math.Gamma(1+2/a.Shape)/(mean*mean) - 1)
	}
	return native
}

// ownRate is the rate that a shape and a scale imply, or 0.
func (a *arrival) ownRate() float64 {
	switch {
	case a.Shape == 0:
		return 0
	case a.Process == "gamma":
		return 1e6 / (a.Shape * a.ScaleUs)
	}
	return 1e6 / (a.ScaleUs * math.Gamma(1+1/a.Shape))
}
