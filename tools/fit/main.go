// Command fit fits the built-in profile to measurements from real GPUs,
// cross-validates it, and brings the figures and pictures in the manual up to date.
// Run it from the repository's root:
//
//	go run ./tools/fit -cache /tmp/fit ../shared/measurements
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"path/filepath"

	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/sim/latency/profile"
)

const builtInPath = "internal/sim/latency/profile/builtin.yaml"

func main() {
	folder := flag.String("cache", "", "Keep each stage's results in this `folder`, so that an interrupted fit goes on where it was. Empty it when the code changes.")
	onlyCalibration := flag.Bool("calibration", false, "Bring the figures of calibrate up to date, and nothing else.")
	onlyAdapters := flag.Bool("adapters", false, "Fit the step cost of LoRA adapters, and nothing else. It needs no cache.")
	flag.Parse()
	if _, err := os.Stat(builtInPath); err != nil || flag.NArg() != 1 || *folder == "" && !*onlyAdapters {
		log.Fatal("usage, from the repository's root: go run ./tools/fit -cache FOLDER [-calibration | -adapters] MEASUREMENTS_FOLDER")
	}
	if *onlyAdapters {
		if err := writeAdapters(context.Background(), flag.Arg(0)); err != nil {
			log.Fatal(err)
		}
		return
	}
	s := &study{dir: flag.Arg(0), cache: cache(*folder)}
	finish := s.publish
	if *onlyCalibration {
		finish = s.writeCalibrations
	}
	if err := s.prepare(context.Background()); err != nil {
		log.Fatal(err)
	}
	if err := finish(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// A study is a profile, and how well the method that made it predicts.
type study struct {
	dir   string
	cache cache

	kernels []*kernelTiming
	// start is fitted to the kernel tables alone, and profile then to all the samples.
	start, profile   *profile.Profile
	samples          []sample
	groupOut, gpuOut validation
}

// prepare fits the kernel tables, and simulates what the fits to whole runs need.
func (s *study) prepare(ctx context.Context) (err error) {
	log.Print("fitting the kernel tables")
	s.kernels, err = readKernels(filepath.Join(s.dir, "fleets", "kernels"))
	if err != nil {
		return err
	}
	s.start, err = cached(s.cache, "kernels", func() (*profile.Profile, error) { return fitKernels(s.kernels) })
	if err != nil {
		return err
	}
	log.Print("anchoring")
	file, err := os.OpenFile(filepath.Join(string(s.cache), "anchors.jsonl"), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	s.samples, err = (&sampler{start: s.start, file: file}).load(ctx, s.dir)
	return errors.Join(err, file.Close())
}

// publish fits and cross-validates, and writes the profile and the manual's figures.
func (s *study) publish(ctx context.Context) (err error) {
	s.profile, err = fitRuns(s.start, s.samples)
	if err != nil {
		return err
	}
	log.Print("leaving out each group")
	s.groupOut, err = s.validate(ctx, byGroup)
	if err != nil {
		return err
	}
	log.Print("leaving out each GPU")
	s.gpuOut, err = s.validate(ctx, byGPU)
	if err != nil {
		return err
	}
	giveRanges(s.groupOut, s.gpuOut)
	e := &s.profile.Evidence
	e.Measured = setupsOf(s.samples)
	e.Expected, e.FleetExpected = learnErrors(s.groupOut.outcomes(), s.gpuOut.outcomes())
	text, err := s.profile.YAML()
	if err != nil {
		return err
	}
	header := []byte("# Written by tools/fit; docs/accuracy.md credits the measurements.\n")
	if err := atomicfile.Replace(builtInPath, atomicfile.Bytes(append(header, text...))); err != nil {
		return err
	}
	replays, err := s.replays(ctx)
	if err != nil {
		return err
	}
	return errors.Join(s.writeTables(ctx, replays), s.drawScatter(), s.drawFrontiers(), drawReplays(replays))
}

func (s *study) validate(ctx context.Context, by scheme) (validation, error) {
	v, err := s.crossValidate(ctx, s.samples, by)
	if err != nil {
		return nil, err
	}
	return v, v.simulate(ctx, s.cache)
}
