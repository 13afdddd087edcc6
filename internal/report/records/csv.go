// Package records writes a saved run's requests for other programs: a spreadsheet, and Perfetto.
package records

import (
	"io"
	"strconv"
	"time"

	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/measure/store"
	"github.com/loadline/loadline/result"
)

// A column has the name that records.jsonl uses. Its cell is empty for what is unknown.
type column struct {
	name string
	cell func(*result.Record) string
}

// columns has those about adapters and models only for a run that had some.
func columns(adapters, models bool) []column {
	all := []column{
		{"client", func(r *result.Record) string { return r.Client }},
		{"class", func(r *result.Record) string { return r.Class }},
		{"tenant", func(r *result.Record) string { return r.Tenant }},
		{"stage", func(r *result.Record) string { return r.Stage }},
		{"warmup", func(r *result.Record) string { return strconv.FormatBool(r.Warmup) }},
		{"session", func(r *result.Record) string { return count(r.Session) }},
		{"node", func(r *result.Record) string { return count(r.Node) }},
		{"status", func(r *result.Record) string { return r.Status.String() }},
		{"reason", func(r *result.Record) string { return r.Reason }},
		{"due_ms", func(r *result.Record) string { return ms(r.Due) }},
		{"sent_ms", func(r *result.Record) string { return ms(r.Sent) }},
		{"scheduled_ms", func(r *result.Record) string { return ms(r.Scheduled) }},
		{"first_ms", func(r *result.Record) string { return ms(r.First) }},
		{"first_answer_ms", func(r *result.Record) string { return ms(r.Answer) }},
		{"done_ms", func(r *result.Record) string { return ms(r.Done) }},
		latency(metrics.TTFT), latency(metrics.TPOT), latency(metrics.E2E),
		{"input_tokens", func(r *result.Record) string { return count(r.Input) }},
		{"output_tokens", func(r *result.Record) string { return count(r.Output) }},
		{"cached_tokens", cachedTokens},
		{"reasoning_tokens", func(r *result.Record) string { return count(r.Reasoning) }},
		{"replica", func(r *result.Record) string { return count(r.Replica) }},
		{"preemptions", simulated(func(r *result.Record) string { return count(r.Preemptions) })},
		{"retries", func(r *result.Record) string { return count(r.Retries) }},
		{"code", httpCode},
	}
	for i, cause := range metrics.WaitCauses {
		if cause == "adapter" && !adapters {
			continue
		}
		all = append(all, column{"wait_" + cause + "_ms", simulated(func(r *result.Record) string { return ms(*metrics.Waits(&r.Wait)[i]) })})
	}
	if adapters {
		all = append(all, column{"adapter", func(r *result.Record) string { return r.Adapter }})
	}
	if models {
		all = append(all, column{"model", func(r *result.Record) string { return r.Model }})
	}
	return all
}

func count(n int) string {
	if n < 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func ms(d time.Duration) string {
	if d == result.Unknown {
		return ""
	}
	return strconv.FormatFloat(metrics.Ms(d), 'f', -1, 64)
}

// latency is empty for a request that did not succeed, as the summary leaves those out.
func latency(l metrics.Latency) column {
	return column{l.String() + "_ms", func(r *result.Record) string {
		if d, ok := l.Of(r); ok && r.Status == result.OK {
			return ms(d)
		}
		return ""
	}}
}

// simulated is for what a real server does not reveal.
func simulated(cell func(*result.Record) string) func(*result.Record) string {
	return func(r *result.Record) string {
		if r.Observed != nil {
			return ""
		}
		return cell(r)
	}
}

func cachedTokens(r *result.Record) string {
	if r.Observed != nil && r.Observed.CacheUnknown {
		return ""
	}
	return count(r.Cached)
}

func httpCode(r *result.Record) string {
	if r.Observed == nil || r.Observed.Code == 0 {
		return ""
	}
	return count(r.Observed.Code)
}

// WriteCSV writes a row for each request, in the order in which they ended.
func WriteCSV(w io.Writer, saved *store.Results) error {
	table, all := textfile.NewCSVWriter(w), columns(saved.Scenario != nil && len(saved.Scenario.Adapters) > 0, saved.Scenario != nil && saved.Scenario.NamesModels())
	row := make([]string, len(all))
	for i, c := range all {
		row[i] = c.name
	}
	_ = table.Write(row...) // Flush reports the first error
	if err := saved.Records(func(r *result.Record) {
		for i, c := range all {
			row[i] = c.cell(r)
		}
		_ = table.Write(row...)
	}); err != nil {
		return err
	}
	return table.Flush()
}
