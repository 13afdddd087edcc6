package trace

import (
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/result"
)

// readOutcome reads how long the request took, for calibrate. A replay does not need it, so a value that cannot be read is passed over.
func (r *rowReader) readOutcome() {
	q := &r.request
	e2e := r.latency(e2eField, endField)
	if e2e == result.Unknown {
		return
	}
	q.outcome = Outcome{Known: true, TTFT: r.latency(ttftField, firstTokenField), E2E: e2e}
	if r.hasFailed() {
		q.outcome.Status = result.Failed
	}
	if r.cells.has(endField) && q.at != noTime {
		q.end = q.at + e2e
	}
}

// latency reads a duration whose name gives its unit, or else a moment after the arrival.
func (r *rowReader) latency(duration, moment field) clock.Time {
	if c := &r.cells[duration]; c.text != "" && unitInName(c.name) != 0 {
		if span, err := readSpan(strings.TrimSpace(c.text), unitInName(c.name), r.decimal); err == nil {
			return span
		}
	}
	if c := &r.cells[moment]; c.text != "" && r.request.at != noTime {
		if at, err := r.times.readLike(c); err == nil && at >= r.request.at {
			return at - r.request.at
		}
	}
	return result.Unknown
}

func (r *rowReader) hasFailed() bool {
	status := &r.cells[statusField]
	if code, err := strconv.Atoi(status.text); err == nil {
		return code >= 400
	}
	if strings.EqualFold(status.name, "error") {
		return status.text != "" && status.text != "false"
	}
	return slices.Contains([]string{"failure", "failed", "error", "errored", "timeout", "timed_out", "rejected", "canceled", "cancelled"}, strings.ToLower(status.text))
}
