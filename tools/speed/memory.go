package main

import (
	"context"
	"fmt"
)

func (b *bench) memory(ctx context.Context) error {
	for _, part := range []struct {
		name    string
		measure func(context.Context) error
	}{{"queue", b.queue}, {"flat", b.flat}, {"million", b.million}} {
		if !b.wants(part.name) {
			continue
		}
		if err := part.measure(ctx); err != nil {
			return err
		}
	}
	return nil
}

// queue divides the memory that overload takes beyond chat among the requests of its longest queue.
func (b *bench) queue(ctx context.Context) error {
	const target = 400
	samples, err := b.inTurn(ctx, b.native("chat", overloadRequests), b.native("overload", overloadRequests))
	if err != nil {
		return err
	}
	chat, overload := samples[0], samples[1]
	bytes := 1e6 * (overload.peakMB - chat.peakMB) / overload.backlog
	fmt.Printf("queue: %.0f queued requests take %.0f MB against chat's %.0f, %.0f bytes each (target at most %d: %s)\n",
		overload.backlog, overload.peakMB, chat.peakMB, bytes, target, b.verdict(bytes > 0 && bytes <= target))
	return nil
}

// maxMemoryGrowth is how many times the memory a run may take that is ten times as long.
const maxMemoryGrowth = 1.25

// flat checks that the memory of a steady run does not grow with its length. Memory hardly varies, so one run of each is enough.
func (b *bench) flat(ctx context.Context) error {
	const requests = 30_000
	for _, name := range []string{"longctx", "multiturn", "fleet64", "tiers", "split", "sglang", "trtllm", "ranks"} {
		short, err := b.native(name, requests).run(ctx)
		if err != nil {
			return err
		}
		long, err := b.native(name, 10*requests).run(ctx)
		if err != nil {
			return err
		}
		fmt.Printf("flat: %s takes %.0f MB, and %.0f MB for ten times the requests (target at most %g times as much: %s)\n",
			name, short.peakMB, long.peakMB, maxMemoryGrowth, b.verdict(short.peakMB > 0 && long.peakMB <= maxMemoryGrowth*short.peakMB))
	}
	return nil
}

// million checks the same of chat at length, and that its time grows only in proportion.
func (b *bench) million(ctx context.Context) error {
	// A machine's speed drifts, and a few short runs in a row could meet a better
	// moment than any long one can. So one long run lies amid ten short ones, and all count.
	var one, ten sample
	for i := range 11 {
		into, requests, share := &one, 1_000_000, 0.1
		if i == 5 {
			into = &ten
			requests = 10_000_000
			share = 1
		}
		s, err := b.native("chat", requests).run(ctx)
		if err != nil {
			return err
		}
		into.cpuSeconds, into.peakMB = into.cpuSeconds+share*s.cpuSeconds, max(into.peakMB, s.peakMB)
	}
	growth := ten.cpuSeconds / one.cpuSeconds
	fmt.Printf("million: 1M chat requests in %.2f CPU s and %.0f MB (target under 100 MB: %s)\n", one.cpuSeconds, one.peakMB, b.verdict(one.peakMB > 0 && one.peakMB < 100))
	fmt.Printf("million: 10M in %.2f CPU s and %.0f MB, %.1f times the CPU (target at most 12, and %g times the memory: %s)\n",
		ten.cpuSeconds, ten.peakMB, growth, maxMemoryGrowth, b.verdict(growth <= 12 && ten.peakMB <= maxMemoryGrowth*one.peakMB))
	return nil
}
