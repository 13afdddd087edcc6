package store

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/result"
)

const recordFormat = 1

// A storedRecord is a line of records.jsonl. Moments that are unknown are left out.
type storedRecord struct {
	Format int `json:"format"`
	result.Labels
	Session int    `json:"session"`
	Node    int    `json:"node"`
	Adapter string `json:"adapter,omitempty"`
	Status  string `json:"status"`
	Reason  string `json:"reason,omitempty"`

	Due       *ms `json:"due_ms,omitempty"`
	Sent      *ms `json:"sent_ms,omitempty"`
	Scheduled *ms `json:"scheduled_ms,omitempty"`
	First     *ms `json:"first_ms,omitempty"`
	Answer    *ms `json:"first_answer_ms,omitempty"`
	Done      *ms `json:"done_ms,omitempty"`

	// These follow from the rest, and are written for the reader's convenience.
	TTFT *ms `json:"ttft_ms,omitempty"`
	TPOT *ms `json:"tpot_ms,omitempty"`
	E2E  *ms `json:"e2e_ms,omitempty"`

	Input     int `json:"input_tokens"`
	Output    int `json:"output_tokens"`
	Cached    int `json:"cached_tokens"`
	Reasoning int `json:"reasoning_tokens,omitempty"`

	Replica     *int          `json:"replica,omitempty"`
	Preemptions int           `json:"preemptions,omitempty"`
	Retries     int           `json:"retries,omitempty"`
	Wait        map[string]ms `json:"wait_ms,omitempty"`

	*result.Observed
	Chunks []ms `json:"chunks_ms,omitempty"`

	EndsSession  bool `json:"ends_session,omitempty"`
	SessionOK    bool `json:"session_ok,omitempty"`
	SessionStart ms   `json:"session_start_ms"`
}

// ms is a duration written in milliseconds, to the nanosecond.
type ms time.Duration

func (d ms) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(d)/1e6, 'f', -1, 64), nil
}

func (d *ms) UnmarshalJSON(text []byte) error {
	value, err := strconv.ParseFloat(string(text), 64)
	if err != nil || math.Abs(value) > math.MaxInt64/2e6 {
		return fmt.Errorf("%s is not a time in milliseconds", text)
	}
	*d = ms(math.Round(value * 1e6))
	return nil
}

func known(t time.Duration) *ms {
	if t == result.Unknown {
		return nil
	}
	return new(ms(t))
}

func (d *ms) orUnknown() time.Duration {
	if d == nil {
		return result.Unknown
	}
	return time.Duration(*d)
}

func derived(l metrics.Latency, r *result.Record) *ms {
	if d, ok := l.Of(r); ok && r.Status == result.OK {
		return new(ms(d))
	}
	return nil
}

func appendRecord(line []byte, r *result.Record) []byte {
	stored := storedRecord{
		Format: recordFormat, Labels: r.Labels, Session: r.Session, Node: r.Node, Adapter: r.Adapter, Status: r.Status.String(), Reason: r.Reason,
		Due: known(r.Due), Sent: known(r.Sent), Scheduled: known(r.Scheduled), First: known(r.First), Answer: known(r.Answer), Done: known(r.Done),
		TTFT: derived(metrics.TTFT, r), TPOT: derived(metrics.TPOT, r), E2E: derived(metrics.E2E, r),
		Input: r.Input, Output: r.Output, Cached: r.Cached, Reasoning: r.Reasoning,
		Preemptions: r.Preemptions, Retries: r.Retries, Wait: map[string]ms{},
		EndsSession: r.EndsSession, SessionOK: r.SessionOK, SessionStart: ms(r.SessionStart),
	}
	stored.Observed = r.Observed
	if r.Observed != nil {
		for _, at := range r.Observed.Chunks {
			stored.Chunks = append(stored.Chunks, ms(at))
		}
	}
	if r.Replica >= 0 {
		stored.Replica = &r.Replica
	}
	for i, wait := range metrics.Waits(&r.Wait) {
		if *wait != 0 {
			stored.Wait[metrics.WaitCauses[i]] = ms(*wait)
		}
	}
	text, err := json.Marshal(&stored)
	if err != nil {
		panic(fmt.Sprintf("store: %v", err))
	}
	return append(append(line, text...), '\n')
}

func parseRecord(line []byte, r *result.Record) error {
	var stored storedRecord
	if err := json.Unmarshal(line, &stored); err != nil {
		return err
	}
	if err := checkFormat(stored.Format, recordFormat); err != nil {
		return err
	}
	*r = result.Record{
		Labels: stored.Labels, Session: stored.Session, Node: stored.Node, Adapter: stored.Adapter, Reason: stored.Reason,
		Due: stored.Due.orUnknown(), Sent: stored.Sent.orUnknown(), Scheduled: stored.Scheduled.orUnknown(),
		First: stored.First.orUnknown(), Answer: stored.Answer.orUnknown(), Done: stored.Done.orUnknown(),
		Input: stored.Input, Output: stored.Output, Cached: stored.Cached, Reasoning: stored.Reasoning,
		Replica: -1, Preemptions: stored.Preemptions, Retries: stored.Retries,
		EndsSession: stored.EndsSession, SessionOK: stored.SessionOK, SessionStart: time.Duration(stored.SessionStart),
	}
	r.Observed = stored.Observed
	if r.Observed != nil {
		for _, at := range stored.Chunks {
			r.Observed.Chunks = append(r.Observed.Chunks, time.Duration(at))
		}
	}
	if stored.Replica != nil {
		r.Replica = *stored.Replica
	}
	for i, wait := range metrics.Waits(&r.Wait) {
		*wait = time.Duration(stored.Wait[metrics.WaitCauses[i]])
	}
	for r.Status = range result.Unfinished + 1 {
		if r.Status.String() == stored.Status {
			return nil
		}
	}
	return fmt.Errorf("%q is not a status", stored.Status)
}

func checkFormat(found, newest int) error {
	switch {
	case found < 1:
		return fmt.Errorf("it has no format field, so loadline did not write it")
	case found > newest:
		return fmt.Errorf("it has format %d and this loadline reads up to %d; upgrade it", found, newest)
	}
	return nil
}
