package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/launchline"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study"
)

// studyFlags say where a sweep or a plan keeps its results, and which of them this process is to make.
type studyFlags struct {
	out         *printer
	dir, resume string
	shard       study.Shard
	launch      *launchFlags
	// The verb's flags that were added before these define the study, so a saved one does not take them.
	defining []string
	// afterAnswer, if set, is called once an answer has been printed.
	afterAnswer func(study.Answer) error
}

// addStudyFlags comes after the flags that define the study, and before those that only say how to show it.
func addStudyFlags(cmd *cobra.Command) *studyFlags {
	f := new(studyFlags)
	cmd.Flags().SortFlags = false
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { f.defining = append(f.defining, flag.Name) })
	f.out = addPrinter(cmd)
	cmd.Flags().StringVar(&f.dir, "out", "", "Save the study and each result in this `folder`. If you repeat the command, only the missing runs are made.")
	cmd.Flags().StringVar(&f.resume, "resume", "", "Continue the study that is saved in this `folder`. It needs no scenario.")
	addShardFlag(cmd, &f.shard, "Do only part `i/n` of the work, counting from 0/n; 'loadline merge' joins the parts.")
	f.launch = addLaunchFlags(f.out, false)
	return f
}

func addShardFlag(cmd *cobra.Command, shard *study.Shard, help string) {
	cmd.Flags().Func("shard", help, func(text string) (err error) {
		*shard, err = study.ParseShard(text)
		return err
	})
}

// saved returns the study that --resume names, or nil.
func (f *studyFlags) saved(files []string) (*study.Definition, error) {
	if err := f.launch.check(); err != nil {
		return nil, err
	}
	if f.resume == "" {
		if f.shard.Count > 0 && f.dir == "" {
			return nil, badinput.At("--shard", 0, "", "a shard needs a folder for its results; add --out")
		}
		return nil, nil
	}
	if len(files) > 0 || slices.ContainsFunc(f.defining, f.out.cmd.Flags().Changed) {
		return nil, badinput.At("--resume", 0, "", "a saved study has its own scenario and options; remove the others, or write --out in its place")
	}
	d, dir, err := study.ReadDefinition(f.resume)
	if err != nil {
		return nil, err
	}
	f.resume = dir
	if d.Real {
		return nil, badinput.At("--resume", 0, "", "this study loads a real server, whose secrets are not saved; repeat its command with --out %s", dir)
	}
	return d, nil
}

// run finishes the study that --resume names or, without it, the one that create makes from the verb's files and flags.
func (f *studyFlags) run(files []string, reopen func(*study.Definition) (*study.Batch, error), create func() (study.Divisible, study.Env, error)) error {
	saved, err := f.saved(files)
	if err != nil {
		return err
	}
	if err := f.out.checkCSV(); err != nil {
		return err
	}
	if saved != nil {
		batch, err := reopen(saved)
		if err != nil {
			return err
		}
		return f.finish(batch, simulated(f.dir, nil))
	}
	request, env, err := create()
	if err != nil {
		return err
	}
	// A shard has no answer to carry these.
	f.out.warn(env.Notices.Texts(notice.Warning)...)
	env.Notices = nil
	batch, err := request.Prepare(env)
	if err != nil {
		return err
	}
	return f.finish(batch, env)
}

// finish runs what is missing, here or on a scheduler, and prints the answer if this process has one.
func (f *studyFlags) finish(batch *study.Batch, env study.Env) error {
	if batch.Definition.Real && f.shard.Count > 0 {
		return badinput.At("--shard", 0, "", "shards would load the server at once and spoil each other's figures; run the points in turn")
	}
	if f.launch.on != "" {
		return f.finishOnScheduler(batch, env)
	}
	if err := batch.SaveIn(f.resume); err != nil {
		return err
	}
	if err := batch.SaveIn(env.Out); err != nil {
		return err
	}
	var answer study.Answer
	var err error
	stopFollowing := f.out.follow(&env)
	if f.shard.Count > 0 {
		err = batch.RunShard(f.out.cmd.Context(), env, f.shard)
	} else {
		answer, err = batch.Finish(f.out.cmd.Context(), env)
	}
	stopFollowing()
	if err != nil && batch.Dir() != "" && !badinput.Is(err) {
		f.out.log("", "What was finished is kept in "+batch.Dir()+", and the same command goes on from there.")
	}
	if f.shard.Count > 0 && err == nil {
		return showShard(f.out, f.shard, batch.Dir())
	}
	return f.conclude(batch, answer, err)
}

func (f *studyFlags) conclude(batch *study.Batch, answer study.Answer, err error) error {
	err = f.out.batchAnswer(batch, answer, err)
	if answer == nil || f.afterAnswer == nil {
		return err
	}
	return cmp.Or(f.afterAnswer(answer), err)
}

func (f *studyFlags) finishOnScheduler(batch *study.Batch, env study.Env) error {
	switch {
	case batch.Definition.Real:
		return badinput.At("--on", 0, "", "shards would load the server at once and spoil each other's figures; run the points in turn, or spread one load with 'loadline bench --on'")
	case f.resume != "" && f.dir != "":
		return badinput.At("--out", 0, "", "with --on, the shards add to the folder that --resume names; remove --out")
	}
	if err := batch.CheckRunnable(); err != nil {
		return err
	}
	if err := batch.SaveIn(cmp.Or(f.resume, f.dir, study.NewFolder(batch.Definition.Kind))); err != nil {
		return err
	}
	err := f.launch.runStudy(f.out.cmd.Context(), batch)
	if err != nil && !badinput.Is(err) {
		again := "the same command"
		if f.resume == "" && f.dir == "" {
			again += " with --out " + launchline.Quote(batch.Dir())
		}
		f.out.log("", "What was finished is kept, and "+again+" goes on from there.")
	}
	if err != nil || f.launch.dryRun {
		return err
	}
	answer, err := f.out.awaitConclusion(batch, env)
	return f.conclude(batch, answer, err)
}

// concludeBatch prints the answer of a study whose jobs other processes have done.
func (p *printer) concludeBatch(batch *study.Batch, env study.Env) error {
	answer, err := p.awaitConclusion(batch, env)
	return p.batchAnswer(batch, answer, err)
}

func (p *printer) awaitConclusion(batch *study.Batch, env study.Env) (study.Answer, error) {
	stopFollowing := p.follow(&env)
	defer stopFollowing()
	return batch.Conclude(p.cmd.Context(), env)
}

func (p *printer) batchAnswer(batch *study.Batch, answer study.Answer, err error) error {
	if batch.Dir() != "" && err == nil {
		defer p.log("Saved in ", batch.Dir())
	}
	return p.answer(answer, err)
}

type shardResult struct {
	Format int    `json:"format"`
	Shard  string `json:"shard"`
	Folder string `json:"folder"`
}

func showShard(out *printer, shard study.Shard, dir string) error {
	return out.print(shardResult{study.Format, shard.String(), dir}, func(text *page.Page) {
		text.Linef("Shard %s is in %s. Once all are done, 'loadline merge' gives the answer.", shard, dir)
	})
}
