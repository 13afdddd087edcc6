package fit

import (
	"errors"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/loadline/loadline/internal/sim/latency/profile"
)

// A Parameter is a factor on a term that the fit may change.
type Parameter struct {
	Term profile.Term
	// With are further terms that get the same factor, because they tend to be high or low together.
	With []profile.Term
	// When limits it to machines with some traits, as in a profile.Adjustment. If empty, it is for all.
	When string
	// Spread is the standard deviation of the log of the factor, before any data is seen.
	Spread float64
}

func (p *Parameter) terms() []profile.Term { return append([]profile.Term{p.Term}, p.With...) }

// An Observation is a measurement that the terms predict.
type Observation interface {
	// Traits has those of each machine that took part, such as a prefill and a decode replica.
	Traits() []profile.Traits
	// Errors are the logs of predicted over measured means, given each machine's terms. One that was not measured is 0.
	Errors(terms []profile.Terms) Means
}

// A Group is observations of one server set-up. They share its quirks,
// so together they are less evidence than their number suggests.
type Group struct {
	Observations []Observation
	// Weight is how many independent observations the group counts as.
	Weight float64
	// Quirk is the standard deviation of the log error that all its observations share, and that no term is to explain.
	// Those of TTFT and TPOT are used, and E2E shares TPOT's.
	Quirk Means
}

// A Problem is a fit to be made.
type Problem struct {
	Start      *profile.Profile
	Parameters []Parameter
	Groups     []Group
	// Noise is the usual relative error of each mean in a good fit. A mean with none is not fitted.
	Noise Means
	// Rough trades the last percent of the terms for speed, in a fit to so many observations that it does not show.
	Rough bool
}

// A Solution is a fitted profile. Its Evidence is Start's.
type Solution struct {
	Profile *profile.Profile
	// Factors are the parameters' values. Uncertainty is the spread left in each, over its
	// Spread: near 1, the data did not fix that parameter.
	Factors, Uncertainty []float64
}

const (
	maxIterations = 40
	maxHalvings   = 6
	// minGain is the fall in the loss, which is a log-likelihood, below which the fit stops.
	// A rough fit also stops when the fall is less than roughGainShare of the loss.
	minGain, roughGainShare = 0.02, 0.001
	// tails are the degrees of freedom of the errors' t-distribution: a few runs are always far off.
	tails = 3
)

// Solve finds the most probable values of the parameters, by Gauss-Newton steps from Start.
func Solve(p Problem) (*Solution, error) {
	s := newSolver(p)
	x := mat.NewVecDense(len(s.spreads), nil)
	loss := s.loss(x)
	var curvature mat.Cholesky
	for range maxIterations {
		hessian, gradient := s.linearize(x)
		var step mat.VecDense
		if !curvature.Factorize(hessian) || curvature.SolveVecTo(&step, gradient) != nil {
			return nil, errors.New("the fit has no solution: a measurement is not a finite number")
		}
		before := loss
		x, loss = s.descend(x, &step, loss)
		if gain := before - loss; gain < minGain || p.Rough && gain < roughGainShare*loss {
			break
		}
	}
	return s.solution(x, &curvature)
}

// descend takes as much of a step as lowers the loss.
func (s *solver) descend(x, step *mat.VecDense, loss float64) (*mat.VecDense, float64) {
	length := 1 / max(1, mat.Norm(step, math.Inf(1)))
	for range maxHalvings {
		var next mat.VecDense
		next.AddScaledVec(x, -length, step)
		if lower := s.loss(&next); lower < loss {
			return &next, lower
		}
		length /= 2
	}
	return x, loss
}

// A solver's unknowns are the logs of the parameters' factors, and then the groups' quirks.
type solver struct {
	Problem
	cells   []*cell
	spreads []float64 // of each unknown
}

func newSolver(p Problem) *solver {
	s := &solver{Problem: p}
	for _, parameter := range p.Parameters {
		s.spreads = append(s.spreads, parameter.Spread)
	}
	for _, g := range p.Groups {
		var quirks []effect
		for _, mean := range []int{TTFT, TPOT} {
			if g.Quirk[mean] > 0 && len(g.Observations) > 0 {
				quirks = append(quirks, effect{len(s.spreads), mean})
				s.spreads = append(s.spreads, g.Quirk[mean])
			}
		}
		byTraits := map[string]*cell{}
		for _, o := range g.Observations {
			traits, key := o.Traits(), ""
			for _, machine := range traits {
				key += strings.Join(machine, "+") + " "
			}
			if byTraits[key] == nil {
				byTraits[key] = newCell(&s.Problem, traits, quirks)
				s.cells = append(s.cells, byTraits[key])
			}
			c := byTraits[key]
			c.members = append(c.members, member{Observation: o, weight: g.Weight / float64(len(g.Observations))})
		}
	}
	return s
}

func (s *solver) loss(x *mat.VecDense) float64 {
	loss := 0.0
	for i, spread := range s.spreads {
		z := x.AtVec(i) / spread
		loss += z * z / 2
	}
	for _, c := range s.cells {
		loss += c.loss(x.RawVector().Data)
	}
	return loss
}

// linearize returns the loss's gradient, and the Gauss-Newton estimate of its Hessian.
func (s *solver) linearize(x *mat.VecDense) (*mat.SymDense, *mat.VecDense) {
	n := len(s.spreads)
	hessian, gradient := make([]float64, n*n), make([]float64, n)
	for i, spread := range s.spreads {
		hessian[i*n+i] = 1 / (spread * spread)
		gradient[i] = x.AtVec(i) / (spread * spread)
	}
	for _, c := range s.cells {
		c.linearize(x.RawVector().Data, hessian, gradient)
	}
	return mat.NewSymDense(n, hessian), mat.NewVecDense(n, gradient)
}

func (s *solver) solution(x *mat.VecDense, curvature *mat.Cholesky) (*Solution, error) {
	var covariance mat.SymDense
	if err := curvature.InverseTo(&covariance); err != nil {
		return nil, err
	}
	solution := &Solution{Profile: s.profileAt(x)}
	for i, p := range s.Parameters {
		solution.Factors = append(solution.Factors, math.Exp(x.AtVec(i)))
		solution.Uncertainty = append(solution.Uncertainty, math.Sqrt(covariance.At(i, i))/p.Spread)
	}
	return solution, nil
}

// profileAt is Start with the parameters' factors applied.
func (s *solver) profileAt(x *mat.VecDense) *profile.Profile {
	fitted := *s.Start
	fitted.Adjustments = slices.Clone(fitted.Adjustments)
	for i, p := range s.Parameters {
		factor := math.Exp(x.AtVec(i))
		for _, t := range p.terms() {
			if p.When == "" {
				fitted.Terms[t] = t.Scale(fitted.Terms[t], factor)
			} else if factor != 1 {
				fitted.Adjustments = append(fitted.Adjustments, profile.Adjustment{When: p.When, Term: t, Factor: factor})
			}
		}
	}
	return &fitted
}
