package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
)

// A race is one scenario, written for each simulator in native/ and blis/. loadline runs both.
type race struct {
	name   string
	target float64 // loadline's requests a CPU second, over BLIS's
	// requests is 0 where loadline gets as many as take a CPU second.
	requests, blisRequests int
	blisFlags              string
}

const overloadRequests = 300_000

var races = []race{
	{"chat", 120, 0, 5000, "--total-kv-blocks 28000"},
	{"chat-low", 120, 0, 2500, "--total-kv-blocks 28000"},
	{"overload", 120, overloadRequests, 10000, "--total-kv-blocks 28000"},
	{"longctx", 2000, 0, 400, "--total-kv-blocks 5000"},
	{"multiturn", 120, 0, 1600, "--total-kv-blocks 28000 --num-instances 4 --routing-policy weighted"},
	{"fleet16", 120, 0, 3000, "--total-kv-blocks 8000 --num-instances 16 --routing-policy weighted"},
	{"fleet64", 120, 0, 2000, "--total-kv-blocks 8000 --num-instances 64 --routing-policy weighted"},
	{"tiers", 50, 0, 100, "--total-kv-blocks 500 --kv-offload-config tiers-offload.yaml"},
	{"split", 50, 0, 1500, "--total-kv-blocks 28000 --num-instances 4 --prefill-instances 2 --decode-instances 2 --pd-decider always --pd-transfer-contention"},
}

const raceColumns = "%-10s %-13s %9s %7s %8s %11s %7s %9s  %s\n"

func (b *bench) races(ctx context.Context) error {
	wanted := slices.DeleteFunc(slices.Clone(races), func(r race) bool { return !b.wants(r.name) })
	if len(wanted) > 0 {
		fmt.Printf(raceColumns, "scenario", "simulator", "requests", "CPU s", "peak MB", "req/CPU s", "ITL ms", "decoding", "ratio")
	}
	for _, r := range wanted {
		if err := b.race(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) race(ctx context.Context, r race) error {
	programs, err := b.runners(ctx, r)
	if err != nil {
		return err
	}
	samples, err := b.inTurn(ctx, programs...)
	if err != nil {
		return err
	}
	for i, s := range samples {
		simulator, verdict := []string{"loadline", "loadline blis", "BLIS"}[i], ""
		if b.blis != "" && simulator != "BLIS" {
			ratio := s.rate() / samples[len(samples)-1].rate()
			verdict = fmt.Sprintf("%.0fx (target %.0fx: %s)", ratio, r.target, b.verdict(ratio >= r.target))
		}
		fmt.Printf(raceColumns, r.name, simulator, strconv.Itoa(s.requests), fmt.Sprintf("%.2f", s.cpuSeconds), fmt.Sprintf("%.0f", s.peakMB),
			fmt.Sprintf("%.0f", s.rate()), fmt.Sprintf("%.1f", s.gapMs), fmt.Sprintf("%.1f", s.decoding), verdict)
	}
	return nil
}

// runners returns loadline on its own scenario, loadline on BLIS's arguments, and BLIS if there is one.
func (b *bench) runners(ctx context.Context, r race) (programs []program, err error) {
	for _, with := range []func(int) program{
		func(requests int) program { return b.native(r.name, requests) },
		func(requests int) program { return b.asBLIS(r, requests, b.loadline, "blis") },
	} {
		p := with(r.requests)
		if r.requests == 0 {
			p, err = forASecond(ctx, with)
		}
		if err != nil {
			return nil, err
		}
		programs = append(programs, p)
	}
	if b.blis != "" {
		programs = append(programs, b.asBLIS(r, r.blisRequests, b.blis))
	}
	return programs, nil
}
