package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/sim/latency/fit"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/internal/study/validate"
)

func (s *study) writeTables(ctx context.Context, replays []replay) error {
	peers, errPeers := s.peerTable()
	lmsys, errLMSYS := lmsysTable(ctx, s.profile)
	offload, errOffload := s.offloadTable(ctx, s.profile)
	if err := errors.Join(errPeers, errLMSYS, errOffload); err != nil {
		return err
	}
	return errors.Join(
		s.summaryTable().write(accuracyPage, "summary"),
		s.groupTable(validate.MainSet).write(accuracyPage, "groups"),
		s.groupTable(validate.Fleets).write(accuracyPage, "fleet groups"),
		s.kindTable().write(accuracyPage, "kinds"),
		peers.write(accuracyPage, "peers"),
		s.rangeTable().write(accuracyPage, "ranges"),
		s.fullServerTable().write(accuracyPage, "full servers"),
		lmsys.write(accuracyPage, "lmsys"),
		offload.write(accuracyPage, "offload"),
		replayTable(replays).write(accuracyPage, "replays"),
		s.kernelTable().write(stepTimesPage, "kernels"),
		s.termTable().write(stepTimesPage, "terms"),
	)
}

func percent(v float64) string {
	if v == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f%%", v)
}

func withBias(size, bias float64) string { return fmt.Sprintf("%.0f%% (%+.0f)", size, bias) }

func (s *study) summaryTable() table {
	t := table{{"Runs", "Left out of the fit", "Mean TTFT", "Mean TPOT", "Mean E2E", "Tokens/s"}}
	titles := map[string]string{validate.MainSet: "One vLLM replica", validate.OtherEngines: "One SGLang or TensorRT-LLM replica, October 2025", validate.Fleets: "Fleets"}
	for _, set := range []string{validate.MainSet, validate.OtherEngines, validate.Fleets} {
		for i, v := range []validation{s.groupOut, s.gpuOut} {
			score := v.score(set)
			mean := score.Mean
			t.add(fmt.Sprintf("%s (%d)", titles[set], score.Points), []string{"Each group", "Each whole GPU"}[i],
				percent(mean.TTFT), percent(mean.TPOT), percent(mean.E2E), percent(mean.Throughput))
		}
	}
	return t
}

func (s *study) groupTable(set string) table {
	t := table{{"GPU", "Model", "Runs", "TTFT (bias)", "TPOT (bias)", "Tokens/s", "TPOT with the whole GPU left out"}}
	withoutGPU := s.gpuOut.score(set).Groups
	for i, g := range s.groupOut.score(set).Groups {
		name := strings.TrimSpace(g.Model + " " + g.Engine)
		if g.Pooled {
			name += ", pools"
		}
		t.add(g.GPU, name, strconv.Itoa(g.Points), withBias(g.Mean.TTFT, g.Bias.TTFT), withBias(g.Mean.TPOT, g.Bias.TPOT),
			percent(g.Mean.Throughput), withBias(withoutGPU[i].Mean.TPOT, withoutGPU[i].Bias.TPOT))
	}
	return t
}

func (s *study) kindTable() table {
	t := table{{"Kind", "Runs", "TTFT", "TPOT", "Tokens/s"}}
	outcomes := slices.DeleteFunc(s.groupOut.outcomes(), func(o validate.Outcome) bool { return o.Set() != validate.Fleets })
	slices.SortStableFunc(outcomes, func(a, b validate.Outcome) int { return strings.Compare(a.Kind, b.Kind) })
	for _, own := range partition(outcomes, func(o validate.Outcome) string { return o.Kind }) {
		mean := validate.ScoreSet(own, validate.Fleets).Mean
		t.add("`"+own[0].Kind+"`", strconv.Itoa(len(own)), percent(mean.TTFT), percent(mean.TPOT), percent(mean.Throughput))
	}
	return t
}

// peerTable scores another tool and this one on the runs that the other predicted, as plain means and medians over runs.
func (s *study) peerTable() (table, error) {
	t := table{{"Runs", "Predicted by", "Mean TTFT", "Mean TPOT"}}
	outcomes := map[string]validate.Outcome{}
	for _, o := range s.groupOut.outcomes() {
		outcomes[o.ID] = o
	}
	for _, peer := range []struct{ name, runs, file, suffix string }{
		{"BLIS", "one vLLM replica", "blis_predictions.csv", "_blis"},
		{"BLIS", "MiniMax-M2.5 on vLLM pools", "fleets/fleet_blis_predictions.csv", ""},
		{"aiconfigurator", "DeepSeek-R1 and MiniMax-M2.5 on pools", "fleets/fleet_aic_predictions.csv", ""},
	} {
		var ours, theirs []validate.Outcome
		err := eachRow(filepath.Join(s.dir, peer.file), "id", func(r row) {
			o, scored := outcomes[r.text("id")]
			if scored && r.number("itl_mean_ms"+peer.suffix) > 0 {
				ours = append(ours, o)
				o.Predicted.TTFT, o.Predicted.TPOT = r.number("ttft_mean_ms"+peer.suffix), r.number("itl_mean_ms"+peer.suffix)
				theirs = append(theirs, o)
			}
		})
		if err != nil {
			return nil, err
		}
		for i, own := range [][]validate.Outcome{ours, theirs} {
			t.add(fmt.Sprintf("%d of %s", len(own), peer.runs), []string{"loadline", peer.name}[i],
				meanAndMedian(own, func(f validate.Figures) float64 { return f.TTFT }), meanAndMedian(own, func(f validate.Figures) float64 { return f.TPOT }))
		}
	}
	return t, nil
}

func meanAndMedian(outcomes []validate.Outcome, figure func(validate.Figures) float64) string {
	var sizes []float64
	for _, o := range outcomes {
		if measured := figure(o.Measured); measured > 0 {
			sizes = append(sizes, 100*math.Abs(figure(o.Predicted.Figures)/measured-1))
		}
	}
	return fmt.Sprintf("%.1f%% (%.1f)", stat.Mean(sizes, nil), median(sizes))
}

func median(values []float64) float64 {
	return stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}

func (s *study) rangeTable() table {
	t := table{{"Held-out runs", "Predictions", "TTFT covered", "Median width", "TPOT covered", "Median width"}}
	add := func(title string, outcomes []validate.Outcome, keep func(*validate.Outcome) bool) {
		outcomes = slices.DeleteFunc(slices.Clone(outcomes), func(o validate.Outcome) bool { return !keep(&o) })
		if covered, width := validate.Coverage(outcomes); len(outcomes) > 0 {
			t.add(title, strconv.Itoa(len(outcomes)), fmt.Sprintf("%.0f%%", covered.TTFT), fmt.Sprintf("×%.2f", width.TTFT),
				fmt.Sprintf("%.0f%%", covered.TPOT), fmt.Sprintf("×%.2f", width.TPOT))
		}
	}
	for i, v := range []validation{s.groupOut, s.gpuOut} {
		left := []string{"each group left out", "each GPU left out"}[i]
		add("Single replicas, "+left, v.outcomes(), func(o *validate.Outcome) bool { return o.Set() != validate.Fleets })
		add("Fleets, "+left, v.outcomes(), func(o *validate.Outcome) bool { return o.Set() == validate.Fleets })
	}
	for _, level := range levels {
		add(fmt.Sprintf("All at the level `%s`", level), append(s.groupOut.outcomes(), s.gpuOut.outcomes()...),
			func(o *validate.Outcome) bool { return o.Predicted.Trust.Level == level })
	}
	return t
}

// fullServerTable scores ML.ENERGY's servers, each with its whole model left out.
func (s *study) fullServerTable() table {
	type score struct {
		title               string
		step, watts, joules float64
	}
	var scores []score
	for _, f := range s.groupOut {
		for _, own := range f.samples {
			server, ok := own.observation.(*fullServer)
			if !ok {
				continue
			}
			terms, title := f.profile.TermsFor(server.Traits()[0]), "Reasoning prompts, or batches above 256"
			if server.chat {
				title = map[bool]string{true: "Dense", false: "Expert"}[own.machine.Kind == "dense"] + " models on " + own.machine.GPU
			}
			all := score{
				"All", 100 * math.Expm1(own.errors(f.profile)[fit.TPOT]),
				100 * math.Expm1(powerReading{server}.Errors([]profile.Terms{terms})[fit.TPOT]), 100 * math.Expm1(server.joulesError(&terms)),
			}
			scores = append(scores, all, score{title, all.step, all.watts, all.joules})
		}
	}
	slices.SortStableFunc(scores, func(a, b score) int { return strings.Compare(a.title, b.title) })
	t := table{{"Servers", "Runs", "Decode step (median bias)", "Watts", "Joules a token"}}
	for _, own := range partition(scores, func(s score) string { return s.title }) {
		var steps []float64
		var step, watts, joules float64
		for _, s := range own {
			steps = append(steps, s.step)
			step += math.Abs(s.step) / float64(len(own))
			watts += math.Abs(s.watts) / float64(len(own))
			joules += math.Abs(s.joules) / float64(len(own))
		}
		t.add(own[0].title, strconv.Itoa(len(own)), fmt.Sprintf("%.1f%% (%+.0f)", step, median(steps)), percent(watts), percent(joules))
	}
	return t
}

func (s *study) kernelTable() table {
	t := table{{"Table", "Timings", "Median error"}}
	for _, own := range partition(s.kernels, func(k *kernelTiming) string { return k.table }) {
		var sizes []float64
		for _, k := range thinned(own, 1000) {
			sizes = append(sizes, 100*math.Abs(math.Expm1(k.Errors([]profile.Terms{s.start.TermsFor(k.Traits()[0])})[fit.TPOT])))
		}
		t.add("`"+own[0].table+"`", strconv.Itoa(len(own)), fmt.Sprintf("%.0f%%", median(sizes)))
	}
	return t
}

func replayTable(replays []replay) table {
	t := table{{"Run", "Real mean TTFT", "TTFT", "TPOT", "Running: peak, mean gap, worst gap", "Waiting: the same"}}
	off := func(predicted, measured float64) string { return fmt.Sprintf("%+.1f%%", 100*(predicted/measured-1)) }
	for _, r := range replays {
		row := []string{r.title(), fmt.Sprintf("%.1f s", r.Measured.TTFT/1000), off(r.Predicted.TTFT, r.Measured.TTFT), off(r.Predicted.TPOT, r.Measured.TPOT)}
		for gauge := range gauges {
			m := r.mismatch(gauge)
			row = append(row, fmt.Sprintf("%+d%%, %.0f%%, %.0f%%", int(math.Round(m.peak)), m.mean, m.worst))
		}
		t.add(row...)
	}
	return t
}

func (r *replay) title() string {
	model, _, _ := strings.Cut(r.Machine.Model, "-Instruct")
	return fmt.Sprintf("%s, %d × %s", model, r.Setup.GPUs(), r.Machine.GPU)
}

func (s *study) termTable() table {
	t := table{{"Term", "Meaning", "Prior", "H100", "B200", "MI300X"}}
	for term, spec := range profile.Specs {
		row := []string{"`" + spec.Name + "`", spec.Meaning, brief(spec.Prior)}
		for _, traits := range []profile.Traits{{"hopper", "h100", "vllm"}, {"blackwell", "b200", "vllm"}, {"amd", "cdna3", "vllm"}} {
			row = append(row, brief(s.profile.TermsFor(traits)[term]))
		}
		t.add(row...)
	}
	return t
}

// brief keeps two significant digits.
func brief(v float64) string { return strconv.FormatFloat(sigfig.Round(v, 2), 'f', -1, 64) }
