package cli

import (
	"cmp"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/live/history"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/fleetimport"
	"github.com/loadline/loadline/scenario"
)

const usualTokenVariable = "PROMETHEUS_TOKEN"

type importFlags struct {
	query                  history.Query
	since, window, timeout scenario.Duration
}

func newImport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import [SCENARIO.yaml...] --prometheus URL",
		Short: "Build a scenario and a profile from a running fleet's Prometheus metrics, and test them against its past",
		Example: "  loadline import --prometheus http://prometheus:9090 --since 24h --gpu h100 --tp 2 --out fleet\n" +
			"  loadline import --prometheus http://prometheus:9090 --selector 'namespace=\"prod\"' --from 2026-03-01 --to 2026-03-02\n" +
			"  loadline plan fleet/peak.yaml --slo 'ttft.p99<1s'",
	}
	flags := addScenarioFlags(cmd, workloadPart, clusterPart)
	hidePart(cmd, workloadPart, "arrival", "arrival-cv", "input", "output", "prefix", "max-tokens", "slo")
	rewordFlag(cmd, "slo", "Objectives to write into the scenario, such as ttft.p99<500ms.")
	f, out := &importFlags{timeout: scenario.Duration(2 * time.Minute)}, addPrinter(cmd)
	cmd.Flags().StringVar(&f.query.URL, "prometheus", "", "The `URL` of Prometheus, or of a server with its query API.")
	cmd.Flags().StringVar(&f.query.Selector, "selector", "", "Label `matchers` that choose the fleet, such as namespace=\"prod\",pod=~\"llama-.*\".")
	cmd.Flags().StringVar(&f.query.TokenVariable, "token-env", usualTokenVariable, "The environment `variable` that holds a bearer token for Prometheus.")
	addTimeFlag(cmd, &f.query.From, "from", "The `time` to start at, such as 2026-03-01T09:00:00Z or seconds since 1970. Without a zone it is UTC.")
	addTimeFlag(cmd, &f.query.To, "to", "The `time` to end at. Default: now.")
	addDurationFlag(cmd, &f.since, "since", "Read this `duration` up to the end, in place of --from. Default: 24h.")
	addDurationFlag(cmd, &f.window, "window", "The `duration` of the windows over which the metrics are averaged. Default: 5m for a day, and in proportion for longer times.")
	addDurationFlag(cmd, &f.timeout, "query-timeout", "Give up on a query after this `duration`. Default: 2m.")
	dir := cmd.Flags().String("out", "", "Write scenario.yaml, peak.yaml and profile.yaml in this `folder`. By default a new one under results/.")
	cmd.RunE = func(_ *cobra.Command, files []string) error {
		s, err := flags.load(files)
		if err := cmp.Or(err, f.complete()); err != nil {
			return err
		}
		env := simulated(cmp.Or(*dir, study.NewFolder(fleetimport.Kind)), flags.unread("import", serverPart, servePart))
		return out.ask(fleetimport.Request{Query: f.query, Scenario: s}, env)
	}
	return out.offerHTML()
}

func addTimeFlag(cmd *cobra.Command, into *time.Time, name, help string) {
	cmd.Flags().Func(name, help, func(text string) (err error) {
		seconds, errNumber := strconv.ParseFloat(text, 64)
		unit, isEpoch := textfile.EpochUnit(seconds)
		switch {
		case text == "now":
			*into = time.Now()
		case errNumber == nil && isEpoch:
			*into = time.Unix(0, int64(seconds*float64(unit)))
		default:
			*into, err = new(textfile.Dates).Parse(text)
		}
		return err
	})
}

// complete checks the flags, and fills in the rest of the query.
func (f *importFlags) complete() error {
	q := &f.query
	q.Window = time.Duration(f.window)
	q.Timeout = time.Duration(f.timeout)
	q.Token = strings.TrimSpace(os.Getenv(q.TokenVariable))
	switch {
	case q.URL == "":
		return badinput.Errorf("give the address of Prometheus, like --prometheus http://localhost:9090")
	case q.Token == "" && q.TokenVariable != usualTokenVariable:
		// The value is not quoted, since it may be the token itself.
		return badinput.At("--token-env", 0, "", "the environment variable that it names is not set")
	case f.since > 0 && !q.From.IsZero():
		return badinput.Errorf("give --since or --from, not both")
	case q.Window%time.Second != 0 || q.Timeout == 0:
		return badinput.Errorf("--window must be whole seconds, and --query-timeout above 0")
	}
	if q.To.IsZero() {
		q.To = time.Now()
	}
	q.To = q.To.Truncate(time.Second)
	if q.From.IsZero() {
		q.From = q.To.Add(-cmp.Or(time.Duration(f.since), 24*time.Hour))
	}
	if q.To.Sub(q.From) < time.Second {
		return badinput.At("--from", 0, "", "it must be before the end, which is %s", q.To.UTC().Format(time.RFC3339))
	}
	return nil
}
