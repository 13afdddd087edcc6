package trace

import (
	"encoding/binary"
	"errors"
	"io"
	"path/filepath"
	"slices"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/measure/store"
	"github.com/loadline/loadline/internal/traffic/trace/spool"
	"github.com/loadline/loadline/internal/traffic/workload"
	"github.com/loadline/loadline/result"
)

// A pinned replay joins a run's sessions with its records, both sorted by this key.
func sessionKey(client string, index int) int64 {
	return int64(rng.Key(0).Name(client).Index(uint64(index)))
}

// An observation is what a pinned replay takes from a record.
type observation struct {
	Node, Input, Output, Status int64
	Sent, First, Done           clock.Time
}

func (r *recordingReader) pinAll() error {
	defer r.unpinned.Close()
	var records spool.Spool
	defer records.Close()
	if err := r.loadRecords(&records); err != nil {
		return err
	}
	cursor, err := records.Cursor()
	if err != nil {
		return err
	}
	var d decoder
	recordKey, record, errRecords := cursor.Next()
	return each(r.unpinned, func(key int64, session []byte) error {
		r.requests = d.decode(r.requests[:0], session)
		observed := make([]*observation, len(r.requests))
		for ; errRecords == nil && recordKey <= key; recordKey, record, errRecords = cursor.Next() {
			o := new(observation)
			_, _ = binary.Decode(record, binary.LittleEndian, o) // loadRecords wrote it
			switch {
			case recordKey < key || o.Node < 0 || o.Node >= int64(len(observed)):
			case observed[o.Node] != nil:
				return r.errorAt(r.requests[0].line, "", "two sessions have this client and index, so their records cannot be told apart; replay it as causal")
			default:
				observed[o.Node] = o
			}
		}
		if errRecords != nil && !errors.Is(errRecords, io.EOF) {
			return errRecords
		}
		if sent := pin(r.requests, observed); len(sent) > 0 {
			return r.take(sent)
		}
		return nil
	})
}

func (r *recordingReader) loadRecords(records *spool.Spool) error {
	folder := filepath.Dir(r.file)
	if !store.IsFolder(folder) {
		return r.errorAt(0, "", "a pinned replay needs the run's %s beside it", store.RecordsFile)
	}
	var buf []byte
	var errAdding error
	errReading := (&store.Results{Dir: folder}).Records(func(record *result.Record) {
		if record.Sent < 0 || errAdding != nil {
			return
		}
		buf, _ = binary.Append(buf[:0], binary.LittleEndian, &observation{
			int64(record.Node), int64(record.Input), int64(record.Output), int64(record.Status), record.Sent, record.First, record.Done,
		})
		errAdding = records.Add(sessionKey(record.Client, record.Session), buf)
	})
	return errors.Join(errReading, errAdding)
}

// pin returns the requests that were sent, each at its own time and with the lengths observed.
func pin(requests []row, observed []*observation) (sent []row) {
	first := requests[0]
	contexts := make([]int, len(requests)) // tokens of each prompt and reply
	for i := range requests {
		q := &requests[i]
		history := q.graph.history
		if history >= 0 && history < i {
			contexts[i] = contexts[history]
			if observed[history] == nil { // it was never sent, so its text becomes this prompt's own
				before := &requests[history]
				q.prompt = slices.Concat(before.prompt, []call.Segment{before.reply}, q.prompt)
				q.graph.history = before.graph.history
				contexts[i] -= call.Tokens(before.prompt) + int(before.reply.Len)
			}
		} else {
			q.graph.history = workload.NoHistory
		}
		if observed[i] != nil {
			observed[i].applyTo(q, contexts[i])
			sent = append(sent, *q)
		}
		contexts[i] += call.Tokens(q.prompt) + int(q.reply.Len)
	}
	if len(sent) == 0 {
		return nil
	}
	start := startOf(sent)
	for i := range sent {
		sent[i].graph.notBefore = sent[i].at - start
	}
	sent[0].client = first.client
	sent[0].class = first.class
	sent[0].tenant = first.tenant
	sent[0].index = first.index
	sent[0].afterEnds = first.afterEnds
	return sent
}

func (o *observation) applyTo(q *row, historyTokens int) {
	q.at = o.Sent
	q.delay = noTime
	q.graph.after = nil
	since := func(t clock.Time) clock.Time {
		if t < o.Sent {
			return result.Unknown
		}
		return t - o.Sent
	}
	q.outcome = Outcome{Known: true, Status: result.Status(o.Status), TTFT: since(o.First), E2E: since(o.Done)}
	if q.outcome.Status != result.OK {
		return // what a failure cut short says nothing of what was asked
	}
	if o.Output > 0 && o.Output <= MaxTokens {
		q.reply.Len = int32(o.Output)
		if q.maxOutput < int(o.Output) {
			q.maxOutput = 0
		}
	}
	if len(q.prompt) > 0 && o.Input <= MaxTokens {
		last := &q.prompt[len(q.prompt)-1]
		if length := int(last.Len) + int(o.Input) - historyTokens - call.Tokens(q.prompt); length > 0 {
			last.Len = int32(length)
		}
	}
}
