package main

import (
	"cmp"
	"context"
	"math"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/sim/latency/fit"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/internal/study/validate"
)

// A pooledRun stands in a fit for a closed loop on separate prefill and decode pools, as a fit.Anchor does for other
// runs. Such runs have up to 160,000 requests, and their TTFT turns sharply where a pool saturates, which an anchor's
// slopes would miss. So their means come from a flow model of the loop, times a correction from one simulation.
type pooledRun struct {
	point           *validate.Point
	measured        fit.Means
	prefill, decode *latency.Work
	// prefills are a prefill replica's steps with so many prompts: one, some, and as many as it takes.
	prefills [3]latency.Batch
	prompts  [3]float64
	// decodes is a decode replica's step as the measurements imply it. growth is the power of the batch that its time follows.
	decodes                      latency.Batch
	growth, seats, tokensPerStep float64
	correction                   fit.Means
}

// poolTimes are what the flow model needs of the terms, in seconds.
type poolTimes struct {
	prefills                [3]float64
	decode, frontEnd, stall float64
}

func newPooledRun(p *validate.Point, prefill, decode *latency.Replica, start *profile.Profile) *pooledRun {
	r := &pooledRun{
		point: p, measured: p.Measured.Means(), prefill: prefill.Machine.Work(), decode: decode.Machine.Work(),
		tokensPerStep: 1 + float64(decode.Machine.Drafts)*decode.Acceptance, correction: fit.Means{1, 1, 1},
	}
	input, output := p.Load.Input.Mean, p.Load.Output.Mean
	m := prefill.Machine
	onRank := max(1, min(float64(m.MaxSeqs), math.Floor(float64(m.TokenBudget)/input)))
	most := onRank * float64(m.DP)
	r.prompts = [3]float64{1, math.Round(math.Sqrt(most)), most}
	for i, n := range r.prompts {
		for rank := range m.DP {
			var b latency.Batch
			for range (int(n) + m.DP - 1 - rank) / m.DP {
				b.AddPrefill(0, int(input), prefill.Window)
			}
			r.prefills[i].Join(&b)
		}
	}

	context := int(input + output/2)
	r.seats = min(float64(decode.MaxSeqs), float64(decode.KVBlocks*decode.BlockSize)/(input+output))
	batchOf := func(n float64) latency.Batch {
		decodes := max(1, int(math.Round(n)))
		return latency.Batch{
			Decodes: decodes, Drafts: decodes * decode.Machine.Drafts,
			DecodeContext: decodes * context, DecodeWindowed: decodes * min(context, decode.Window),
		}
	}
	decoding := 1 - p.Measured.TTFT/cmp.Or(p.Measured.E2E, math.Inf(1))
	batch := min(r.seats, p.Load.Level*decoding/float64(p.Setup.Pools[1].Replicas))
	r.decodes = batchOf(batch)
	model, doubled := r.decode.Timed(new(start.TermsFor(decode.Machine.Traits()))), batchOf(2*float64(r.decodes.Decodes))
	r.growth = min(0.9, math.Log2(model.Seconds(&doubled)/model.Seconds(&r.decodes)))
	return r
}

func (r *pooledRun) Traits() []profile.Traits {
	return []profile.Traits{r.prefill.Machine.Traits(), r.decode.Machine.Traits()}
}

func (r *pooledRun) Errors(terms []profile.Terms) (logs fit.Means) {
	for mean, predicted := range r.flow(r.times(terms)) {
		if r.measured[mean] > 0 {
			logs[mean] = math.Log(predicted * r.correction[mean] / r.measured[mean])
		}
	}
	return logs
}

func (r *pooledRun) times(terms []profile.Terms) poolTimes {
	prefill, decode := r.prefill.Timed(&terms[0]), r.decode.Timed(&terms[1])
	t := poolTimes{
		decode:   decode.Seconds(&r.decodes),
		frontEnd: prefill.FrontEndS + decode.FrontEndS + prefill.FrontEndPerTokenS*r.point.Load.Input.Mean,
		stall:    prefill.BurstStallS,
	}
	for i := range t.prefills {
		t.prefills[i] = prefill.Seconds(&r.prefills[i])
	}
	return t
}

// prefillStep interpolates the time of a step with so many prompts.
func (r *pooledRun) prefillStep(t *poolTimes, prompts float64) float64 {
	i := 1
	if prompts > r.prompts[1] {
		i = 2
	}
	if r.prompts[i] == r.prompts[i-1] {
		return t.prefills[i]
	}
	return t.prefills[i-1] + (t.prefills[i]-t.prefills[i-1])*(prompts-r.prompts[i-1])/(r.prompts[i]-r.prompts[i-1])
}

// flow finds the rate at which the clients cycle, which either pool or max_rate may limit, and gives the means in milliseconds.
func (r *pooledRun) flow(t poolTimes) fit.Means {
	load := &r.point.Load
	clients, steps := load.Level, (load.Output.Mean-1)/r.tokensPerStep
	prefillers, decoders := float64(r.point.Setup.Pools[0].Replicas), float64(r.point.Setup.Pools[1].Replicas)
	decodeTime := func(batch float64) float64 {
		return steps * t.decode * math.Exp(r.growth*math.Log(max(1, min(batch, r.seats))/float64(r.decodes.Decodes)))
	}
	burstRate := min(prefillers*r.prompts[2]/t.prefills[2], cmp.Or(load.MaxRate, math.Inf(1)))
	limit := min(burstRate, decoders*r.seats/decodeTime(r.seats))

	var rate, decoding, served float64
	batch, prompts := float64(r.decodes.Decodes), 1.0
	for range 6 {
		decoding = decodeTime(batch)
		step := r.prefillStep(&t, prompts)
		busy := min(1, rate/prefillers*step)
		served = t.frontEnd + step*(1+busy) + 2*t.decode
		rate = min(limit, clients/(served+decoding))
		batch, prompts = rate*decoding/decoders, min(r.prompts[2], max(1, rate/prefillers*step))
	}
	steady := max(served, clients/rate-decoding)
	firstWave := t.stall + max(served, t.frontEnd+t.prefills[0]+(clients-1)/burstRate/2, steady/2)
	share := clients / float64(cmp.Or(load.Requests, int(10*clients)))
	ttft := share*firstWave + (1-share)*steady
	return fit.Means{fit.TTFT: 1000 * ttft, fit.TPOT: 1000 * decoding / (load.Output.Mean - 1), fit.E2E: 1000 * (ttft + decoding)}
}

// correct simulates the run once, with each pool as much faster or slower as the measurements need,
// and keeps the ratio of the simulated means to the flow model's. It uses no other run.
func (r *pooledRun) correct(ctx context.Context, start *profile.Profile) error {
	traits := r.Traits()
	times := r.times([]profile.Terms{start.TermsFor(traits[0]), start.TermsFor(traits[1])})
	decodePace := cmp.Or(r.measured[fit.TPOT]*r.tokensPerStep/1000/times.decode, 1)
	paced := func(prefillPace float64) fit.Means {
		t := times
		t.decode *= decodePace
		for i := range t.prefills {
			t.prefills[i] *= prefillPace
		}
		return r.flow(t)
	}
	prefillPace, least := 1.0, math.Inf(1)
	for logPace := -1.0; logPace <= 1; logPace += 0.01 {
		loss := logPace * logPace / 16
		if measured := r.measured[fit.TTFT]; measured > 0 {
			loss += math.Pow(math.Log(paced(math.Exp(logPace))[fit.TTFT]/measured), 2)
		}
		if loss < least {
			prefillPace, least = math.Exp(logPace), loss
		}
	}
	simulated, err := simulator.Adjusted(func(replica *latency.Replica) {
		replica.UseProfile(start)
		if replica.Machine.Role == poolrole.Prefill {
			replica.Step = latency.Scaled(replica.Step, prefillPace)
		} else {
			replica.Step = latency.Scaled(replica.Step, decodePace)
		}
	}).Predict(ctx, r.point)
	for mean, modelled := range paced(prefillPace) {
		r.correction[mean] = simulated.Means()[mean] / modelled
	}
	return err
}
