package sweep

import (
	"bytes"
	"context"
	"fmt"

	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
)

// A depth says how much of a stored summary is decoded. Decoding is most of the work of a large merge.
type depth bool

const (
	// outline leaves out the figures of each client, class, tenant, stage and replica, which no metric reads.
	outline depth = false
	whole   depth = true
)

// An outlinedJob is a jobResult without the parts of its summary that an outline leaves out.
type outlinedJob struct {
	jobResult
	Summary *struct {
		result.Summary
		Clients skipped `json:"clients"`
		Classes skipped `json:"classes"`
		Tenants skipped `json:"tenants"`
		Stages  skipped `json:"stages"`
		Cluster *struct {
			result.Cluster
			Replicas skipped `json:"replicas"`
		} `json:"cluster"`
	} `json:"summary"`
}

// A skipped field is passed over in decoding.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

// readJob returns nil for a job that has no result yet.
func (w *Sweep) readJob(job int, d depth) (*jobResult, error) {
	var stored outlinedJob
	var into any = &stored
	if d == whole {
		into = &stored.jobResult
	}
	if found, err := w.Read(job, into); !found {
		return nil, err
	}
	if s := stored.Summary; s != nil {
		stored.jobResult.Summary = &s.Summary
		if s.Cluster != nil {
			s.Summary.Cluster = &s.Cluster.Cluster
		}
	}
	return &stored.jobResult, nil
}

// summaryText returns the stored result of a point's first seed, from the start of its summary.
// It has been decoded once, and so is valid JSON.
func (w *Sweep) summaryText(point int, buffer *bytes.Buffer) ([]byte, error) {
	text, err := w.Text(point*w.Seeds, buffer)
	if err != nil {
		return nil, err
	}
	// Only an error's text could come before this key, and its quotes are escaped.
	_, rest, _ := bytes.Cut(text, []byte(`"summary"`))
	summary := bytes.TrimLeft(rest, ": \t\r\n")
	if !bytes.HasPrefix(summary, []byte("{")) {
		return nil, fmt.Errorf("the result of %s changed while it was being read", w.Axes.Title(point))
	}
	return summary, nil
}

// inOrder calls prepare for each point on all cores, and gives use the results in the order of the points, except
// those that are nil. It holds only a few at a time.
func inOrder[T any](points int, prepare func(point int) (*T, error), use func(*T) error) error {
	workers := study.Simulator.Workers()
	for first, held := 0, 64*workers; first < points; first += held {
		// An interrupted sweep still answers from what it has, so nothing cancels this.
		prepared, err := study.Map(context.Background(), min(held, points-first), workers, func(i int) (*T, error) { return prepare(first + i) })
		for _, item := range prepared {
			if err == nil && item != nil {
				err = use(item)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
