// Package scenario describes a workload, and the simulated cluster or real
// server that it is sent to. Every option is a tagged field here.
package scenario

import (
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/schema"
)

// A Scenario is everything that decides a run.
type Scenario struct {
	Format  int      `yaml:"format" default:"1" min:"1" max:"1" help:"Version of this file's format."`
	Include []string `yaml:"include" flag:"preset" help:"Presets or scenario files to start from, in order."`
	Model   string   `yaml:"model" flag:"model" path:"maybe" help:"A catalogue name, a path to a config.json or its folder, or a Hugging Face id. For bench, the name sent to the server."`
	Seed    int64    `yaml:"seed" default:"1" flag:"seed" help:"Names every random draw: the same seed gives the same run."`

	ModelRevision string `yaml:"model_revision" flag:"model-revision" help:"The branch, tag or commit of a model on Hugging Face. By default, main."`
	ModelFamily   string `yaml:"model_family" flag:"model-family" help:"For a config whose model_type is unknown: the known model_type to read it as, or nearest. Without this, such a config is refused."`

	Tokenizer string `yaml:"tokenizer" flag:"tokenizer" path:"true" help:"A tokenizer.json or its folder, to count literal text, and for bench to size prompts and count replies where the server cannot. By default the one beside the model's config.json, if any."`

	Limits `yaml:",inline"`

	SLO      []Objective        `yaml:"slo" flag:"slo" help:"Objectives for all traffic, such as ttft.p99<500ms. A miss gives exit code 3."`
	Clients  map[string]*Client `yaml:"clients" each:"default" help:"The sources of traffic, by name. A client's keys may also stand at the top level, and then apply to every client."`
	Adapters Adapters           `yaml:"adapters" help:"The LoRA adapters that are served, by name: single ones, or populations. An entry named * stands for any other name."`
	Cluster  Cluster            `yaml:"cluster" help:"The simulated cluster, for run and serve."`
	Server   Server             `yaml:"server" help:"The real server, for bench."`
	Serve    Serve              `yaml:"serve" help:"How serve listens and misbehaves."`

	origins      schema.Origins
	readWarnings notice.List // about what was read and not kept
}

func (s *Scenario) check(ck *schema.Checker) {
	if len(s.Include) > 0 {
		ck.Errorf(&s.Include, "write it as the top-level key `include`, in lower case; from Go, use Set")
	}
	s.checkWorkload(ck)
	s.checkAdapters(ck)
	s.Cluster.check(ck)
	s.checkModels(ck)
	s.Server.check(ck)
	s.Serve.check(ck)
}
