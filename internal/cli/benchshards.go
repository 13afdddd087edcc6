package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/spf13/pflag"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/launch"
	"github.com/loadline/loadline/internal/study/shardbench"
	"github.com/loadline/loadline/scenario"
)

// benchShards are the flags that spread a benchmark over several processes.
type benchShards struct {
	out    *printer
	shard  study.Shard
	join   string
	launch *launchFlags
}

func addBenchShards(out *printer) *benchShards {
	f := &benchShards{out: out}
	addShardFlag(out.cmd, &f.shard, "Send only part `i/n` of the sessions, counting from 0/n. The parts start together, and 'loadline merge' joins them.")
	out.cmd.Flags().StringVar(&f.join, "join", "", "With --shard: take the benchmark saved in this `folder`, in place of a scenario.")
	f.launch = addLaunchFlags(out, true)
	return f
}

// check reports whether the benchmark is to be sent in shards.
func (f *benchShards) check(files []string) (sharded bool, err error) {
	flags := f.out.cmd.Flags()
	sharded = f.shard.Count > 0 || f.launch.on != ""
	others := len(files) > 0
	flags.Visit(func(flag *pflag.Flag) {
		others = others || !slices.Contains([]string{"join", "shard", "json"}, flag.Name)
	})
	switch {
	case f.join != "" && (others || f.shard.Count == 0):
		err = badinput.At("--join", 0, "", "a saved benchmark has its own scenario and folder; give it --shard i/n and nothing else")
	case f.join == "" && f.shard.Count > 0 && !flags.Changed("out"):
		err = badinput.At("--shard", 0, "", "a shard needs a folder for its results; add --out")
	case sharded && flags.Changed("mock"):
		err = badinput.At("--mock", 0, "", "each shard would load a server of its own; start one with 'loadline serve', and give its --url")
	}
	return sharded, cmp.Or(f.launch.check(), err)
}

// run sends this process's shard, or launches them all. options.Out is the benchmark's folder.
func (f *benchShards) run(ctx context.Context, s *scenario.Scenario, options runner.BenchOptions, line *page.StatusLine) (err error) {
	var b *shardbench.Bench
	if f.join != "" {
		b, err = shardbench.Open(f.join)
	} else {
		b, err = shardbench.Create(options.Out, s, cmp.Or(f.shard.Count, f.launch.job.Shards))
	}
	if err != nil {
		return err
	}
	if f.launch.on != "" {
		f.out.warn(options.Notices.Texts(notice.Warning)...)
		return f.launchAll(ctx, b)
	}
	summary, err := b.Send(ctx, f.shard, options)
	line.Clear()
	if summary == nil {
		return err
	}
	// A part of the load has no verdict and no percentiles worth showing.
	f.out.invalidate(summary.Invalid...)
	err = errors.Join(err, showShard(f.out, f.shard, b.Dir))
	if err == nil && len(summary.Invalid) > 0 {
		return exitInvalid
	}
	return err
}

func (f *benchShards) launchAll(ctx context.Context, b *shardbench.Bench) error {
	secrets, err := b.Secrets()
	if err != nil {
		return err
	}
	job := &f.launch.job
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		job.Secrets = append(job.Secrets, launch.Secret{Name: name, Value: secrets[name]})
	}
	job.FolderFlag = "--join"
	job.FatalError = b.StartError
	job.Reset = b.ClearReadyFiles
	job.Missing = func() (all []int) {
		if b.Begun() { // A shard that failed after the common start cannot be sent again.
			return nil
		}
		for index := range b.Shards {
			all = append(all, index)
		}
		return all
	}
	if b.Begun() && !f.launch.dryRun {
		f.out.log("", "This benchmark has been sent, and is not sent again; choose another --out for a new one.")
	}
	err = f.launch.run(ctx, b.Dir, b.Definition())
	if f.launch.dryRun || !b.Begun() || err != nil && ctx.Err() == nil {
		return err
	}
	return worse(mergeBench(context.WithoutCancel(ctx), f.out, b, nil, b.Dir), err)
}

// mergeBench joins the shards of b, and of some other folders, into the results folder dir.
func mergeBench(ctx context.Context, out *printer, b *shardbench.Bench, others []string, dir string) error {
	merged, err := b.Merge(others...)
	if err != nil {
		return err
	}
	if err := merged.Save(ctx, dir); err != nil {
		return err
	}
	defer out.log("Saved in ", dir)
	var hooks runner.Options
	charted := out.watch(b.Scenario, &hooks)
	if hooks.OnRecord != nil {
		hooks.OnCounts(merged.Counts)
		err = merged.Records(ctx, hooks.OnRecord)
	}
	charted(merged.Summary)
	return out.summary(merged.Summary, err)
}
