package design

import (
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// Given records the choices that the user made, which a search keeps. The engine's limits
// need no entry, since they are zero unless the user set them.
type Given struct {
	Layout      bool `json:"layout,omitempty"`
	Speculation bool `json:"speculation,omitempty"`
	Router      bool `json:"router,omitempty"`
	RankRouting bool `json:"rank_routing,omitempty"`
	Chunking    bool `json:"chunking,omitempty"`
}

// GivenIn reads them from the places at which the scenario's values were written, and from the axes.
func GivenIn(s *scenario.Scenario, axes study.Axes) Given {
	given := func(keys ...string) bool { return axes.Varies(keys...) || IsGiven(s, keys...) }
	return Given{
		Layout:      given("tp", "pp", "dp", "expert_parallel", "step_time", "kv_blocks"),
		Speculation: given("speculative"),
		Router:      given("router"),
		RankRouting: given("rank_routing"),
		Chunking:    given("enable_chunked_prefill"),
	}
}

// IsGiven reports whether the user wrote any of these keys of the cluster or of a pool, even with its default value.
// The key router stands for the router's policies and scores.
func IsGiven(s *scenario.Scenario, keys ...string) bool {
	return slices.ContainsFunc(s.Settings(), func(setting scenario.Setting) bool {
		path := strings.Split(setting.Path, ".")
		if setting.Origin == "default" || len(path) < 2 || path[0] != "cluster" {
			return false
		}
		switch path[1] {
		case "pools":
			return len(path) > 3 && slices.ContainsFunc(path[3:], func(key string) bool { return slices.Contains(keys, key) })
		case "router":
			return slices.Contains(keys, "router") && (slices.Contains(path, "policy") || slices.Contains(path, "score"))
		}
		return slices.Contains(keys, path[1])
	})
}

// ChunkPrompts turns on chunked prefill for TensorRT-LLM, which otherwise rejects any prompt longer than its token budget.
func (g Given) ChunkPrompts(pool *scenario.Pool) {
	if pool.Engine.Kind == scenario.TRTLLM && !g.Chunking {
		pool.Engine.TRTLLM.ChunkedPrefill = true
	}
}

// RunNotices returns those of a fleet's run that are for the user. Unless the user gave the router, it is no news that one replica had no need of it.
func (g Given) RunNotices(summary *result.Summary) notice.List {
	if g.Router {
		return notice.Of(summary)
	}
	return notice.Of(summary).Without(notice.About(notice.NoEffect, "cluster.router"))
}
