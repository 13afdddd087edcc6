package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/launch"
)

const (
	onSlurm, onKubernetes = "slurm", "kubernetes"

	defaultStudyShards = 100
	maxLaunchedShards  = 10_000
	maxRetries         = 100
	maxCPUs            = 4096
)

// launchFlags send a verb's shards to a scheduler.
type launchFlags struct {
	out        *printer
	on         string
	dryRun     bool
	job        launch.Job
	slurm      launch.Slurm
	kubernetes launch.Kubernetes
}

// schedulerOf gives, for each flag that needs --on, the one scheduler that reads it, if only one does.
var schedulerOf = [][2]string{
	{"shards"}, {"cpus"}, {"mem"}, {"retries"}, {"dry-run"},
	{"partition", onSlurm}, {"account", onSlurm}, {"time", onSlurm},
	{"image", onKubernetes}, {"volume", onKubernetes}, {"namespace", onKubernetes}, {"secret", onKubernetes},
}

// addLaunchFlags gives a verb --on. Shards that run together are never retried.
func addLaunchFlags(out *printer, together bool) *launchFlags {
	f, flags := &launchFlags{out: out}, out.cmd.Flags()
	f.job.Verb = out.cmd.Name()
	f.job.Together = together
	flags.StringVar(&f.on, "on", "", "Run the shards on this `scheduler`, slurm or kubernetes, and merge them. The nodes must see --out.")
	_ = out.cmd.RegisterFlagCompletionFunc("on", cobra.FixedCompletions([]string{onSlurm, onKubernetes}, cobra.ShellCompDirectiveNoFileComp))
	if together {
		flags.IntVar(&f.job.Shards, "shards", 2, "With --on: send from this many nodes.")
		flags.IntVar(&f.job.CPUs, "cpus", 2, "With --on: the cores of each shard.")
	} else {
		flags.IntVar(&f.job.Shards, "shards", defaultStudyShards, "With --on: divide the work among at most this many tasks.")
		flags.IntVar(&f.job.CPUs, "cpus", 1, "With --on: the cores of each shard.")
		flags.IntVar(&f.job.Retries, "retries", 2, "With --on: how often a shard that fails is run again.")
	}
	flags.StringVar(&f.job.Memory, "mem", "", "With --on: the memory of each shard, a `size` like 4G.")
	flags.BoolVar(&f.dryRun, "dry-run", false, "With --on: save the definition in --out, print the script or manifest, and submit nothing.")
	flags.StringVar(&f.slurm.Partition, "partition", "", "Slurm: the `partition`.")
	flags.StringVar(&f.slurm.Account, "account", "", "Slurm: the `account` to charge.")
	flags.StringVar(&f.slurm.Time, "time", "", "Slurm: each shard's time `limit`, as sbatch reads it, like 2:00:00.")
	flags.StringVar(&f.kubernetes.Image, "image", "", "Kubernetes: an `image` with this build of loadline.")
	flags.Func("volume", "Kubernetes: a shared `claim=folder`, which pods mount where this machine has it. Repeat it for several.", func(text string) error {
		volume, err := launch.ParseVolume(text)
		f.kubernetes.Volumes = append(f.kubernetes.Volumes, volume)
		return err
	})
	flags.StringVar(&f.kubernetes.Namespace, "namespace", "", "Kubernetes: the `namespace`. Default: kubectl's.")
	flags.StringVar(&f.kubernetes.Secret, "secret", "", "Kubernetes: the `name` of a Secret whose keys, such as OPENAI_API_KEY, become the pods' environment.")
	return f
}

func (f *launchFlags) check() error {
	changed := f.out.cmd.Flags().Changed
	if schedulers := []string{onSlurm, onKubernetes}; changed("on") && !slices.Contains(schedulers, f.on) {
		return badinput.At("--on", 0, "", "%q is not a scheduler; write slurm or kubernetes", f.on)
	}
	for _, pair := range schedulerOf {
		if flag, reader := pair[0], pair[1]; changed(flag) && (f.on == "" || reader != "" && reader != f.on) {
			return badinput.At("--"+flag, 0, "", "this needs --on %s", cmp.Or(reader, "slurm or --on kubernetes"))
		}
	}
	switch {
	case f.on != "" && changed("shard"):
		return badinput.At("--shard", 0, "", "--on runs every shard; write --shards N to say how many")
	case f.job.Shards < 1 || f.job.Shards > maxLaunchedShards:
		return badinput.At("--shards", 0, "", "write a number from 1 to %d", maxLaunchedShards)
	case f.job.CPUs < 1 || f.job.CPUs > maxCPUs:
		return badinput.At("--cpus", 0, "", "write a number from 1 to %d", maxCPUs)
	case f.job.Retries < 0 || f.job.Retries > maxRetries:
		return badinput.At("--retries", 0, "", "write a number from 0 to %d", maxRetries)
	case f.on == onKubernetes && f.kubernetes.Image == "":
		return badinput.At("--on kubernetes", 0, "", "add --image, an image of this build of loadline; its Dockerfile makes one")
	case f.on == onKubernetes && len(f.kubernetes.Volumes) == 0:
		return badinput.At("--on kubernetes", 0, "", "add --volume CLAIM=FOLDER: a ReadWriteMany claim, and where this machine has it mounted")
	}
	return nil
}

type dryRun struct {
	Format     int    `json:"format"`
	Submission string `json:"submission"`
}

// run launches the job, whose shards find the definition d through dir. Under --dry-run it prints it.
func (f *launchFlags) run(ctx context.Context, dir string, d *study.Definition) (err error) {
	f.job.Dir, err = filepath.Abs(dir)
	if err != nil {
		return err
	}
	for _, input := range d.Inputs {
		f.job.Needs = append(f.job.Needs, input.Path)
	}
	var scheduler launch.Scheduler = &f.kubernetes
	if f.on == onSlurm {
		f.slurm.Program, err = os.Executable()
		if err != nil {
			return err
		}
		scheduler = &f.slurm
	}
	if f.dryRun {
		return f.describe(scheduler)
	}
	view := &launchView{out: f.out, line: page.NewStatusLine(f.out.cmd.ErrOrStderr()), logged: time.Now()}
	defer view.line.Clear()
	return launch.Run(ctx, scheduler, &f.job, view)
}

func (f *launchFlags) describe(scheduler launch.Scheduler) error {
	if len(f.job.Missing()) == 0 {
		return badinput.At(f.job.Dir, 0, "", "no shard is left to run, so nothing would be submitted; remove --dry-run to see the answer")
	}
	text, err := scheduler.Describe(&f.job)
	if err != nil {
		return err
	}
	if f.out.json {
		return f.out.print(dryRun{study.Format, text}, nil)
	}
	_, err = io.WriteString(f.out.cmd.OutOrStdout(), text)
	return err
}

// runStudy does on the scheduler what batch.Run does here.
func (f *launchFlags) runStudy(ctx context.Context, batch *study.Batch) error {
	if len(batch.MissingShards(1)) == 0 && !f.dryRun {
		return nil
	}
	if err := batch.CheckCurrent(); err != nil {
		return err
	}
	f.job.FolderFlag = "--resume"
	f.job.Shards = min(f.job.Shards, batch.Jobs())
	f.job.Missing = func() []int { return batch.MissingShards(f.job.Shards) }
	return f.run(ctx, batch.Dir(), batch.Definition)
}

// A launchView shows a launch's progress.
type launchView struct {
	out    *printer
	line   *page.StatusLine
	logged time.Time
	last   string
}

func (v *launchView) Log(sentence string) {
	v.line.Clear()
	v.out.log("", sentence)
}

func (v *launchView) Progress(s *launch.Status) {
	text := fmt.Sprintf("Tasks: %s ended, %s running, %s waiting", page.Count(s.Ended), page.Count(s.Running), page.Count(s.Waiting))
	if s.Reason != "" {
		text += " (" + s.Reason + ")"
	}
	v.line.Showf(float64(s.Ended)/float64(max(1, s.Ended+s.Running+s.Waiting)), "%s", text)
	if !v.line.Live() && text != v.last && time.Since(v.logged) >= logEvery {
		v.logged = time.Now()
		v.last = text
		v.out.log("", text)
	}
}
