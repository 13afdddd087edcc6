package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
)

// A feature is a scenario whose requests may cost only so many times what those of plain chat do.
type feature struct {
	name     string
	requests int
	target   float64
}

const chatRequests = 300_000

var features = []feature{
	{"drafts", chatRequests, 2.5},
	{"sglang", chatRequests, 1.5},
	{"trtllm", chatRequests, 1.5},
	{"ranks", 60_000, 12},
}

func (b *bench) features(ctx context.Context) error {
	wanted := slices.DeleteFunc(slices.Clone(features), func(f feature) bool { return !b.wants(f.name) })
	if len(wanted) == 0 {
		return nil
	}
	programs := []program{b.native("chat", chatRequests)}
	for _, f := range wanted {
		programs = append(programs, b.native(f.name, f.requests))
	}
	samples, err := b.inTurn(ctx, programs...)
	if err != nil {
		return err
	}
	chat := samples[0].micros()
	for i, f := range wanted {
		micros := samples[i+1].micros()
		fmt.Printf("%s: %.1f µs a request against chat's %.1f, %.2f times as much (target at most %g: %s)\n",
			f.name, micros, chat, micros/chat, f.target, b.verdict(micros/chat <= f.target))
	}
	return nil
}

// A scaling gives 16 and 1,000 replicas the same load each. A request may cost only so many times as much on the larger fleet.
type scaling struct {
	name, scenario, router string
	target                 float64
}

var scalings = []scaling{
	{"thousand", "chat", "round-robin", 3},
	{"thousand", "chat", "power-of-two", 3},
	{"thousand-prefixes", "prefixes", "round-robin", 3},
	{"thousand-prefixes", "prefixes", "power-of-two", 3},
	{"thousand-weighted", "prefixes", "weighted", 4},
}

func (b *bench) thousand(ctx context.Context) error {
	const requests, ratePerReplica = 300_000, 20
	for _, s := range scalings {
		if !b.wants(s.name) {
			continue
		}
		on := func(replicas int) program {
			return b.native(s.scenario, requests, "--router", s.router, "--replicas", strconv.Itoa(replicas), "--rate", strconv.Itoa(replicas*ratePerReplica))
		}
		samples, err := b.inTurn(ctx, on(16), on(1000))
		if err != nil {
			return err
		}
		small, large := samples[0].micros(), samples[1].micros()
		fmt.Printf("%s: %s takes %.1f µs a request on 16 replicas and %.1f on 1,000, %.2f times as much (target at most %g: %s)\n",
			s.name, s.router, small, large, large/small, s.target, b.verdict(large/small <= s.target))
	}
	return nil
}
