package blis

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/traffic/trace/export"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// runResults gather a run for BLIS's outputs.
type runResults struct {
	*counters
	scenario *scenario.Scenario
	summary  *result.Summary
	cluster  *instanceCounters
	adapters map[string]*adapterCounters

	requests []keptRequest // only if a file needs them; in order of arrival once the run has ended
	prefixes map[uint64]string
	groups   map[string]int // how many prefixes each has had
}

type keptRequest struct {
	result.Record
	row export.TraceV2Row
}

func newRunResults(s *scenario.Scenario, blockSize int, goals map[string]targets) *runResults {
	return &runResults{counters: newCounters(s, blockSize, goals), scenario: s, prefixes: map[uint64]string{}, groups: map[string]int{}, adapters: map[string]*adapterCounters{}}
}

func (o *runResults) hooks(keepRequests bool) (options runner.Options) {
	options.OnRecord = func(r *result.Record) {
		o.add(r)
		o.countAdapter(r)
	}
	if keepRequests {
		options.Driver.OnDone = o.keep
	}
	return options
}

func (o *runResults) keep(c *call.Call) {
	if c.Record.Sent == result.Unknown {
		return
	}
	r := keptRequest{Record: c.Record}
	if r.Observed != nil {
		r.Observed = new(*r.Observed)
		r.Observed.Chunks = slices.Clone(r.Observed.Chunks)
	}
	r.row = export.TraceV2Row{
		Labels: r.Labels, Adapter: r.Adapter, Round: r.Node, Output: int(c.Reply.Len), Reasoning: c.Reasoning, Status: r.Status,
		Arrival: r.Due, Sent: r.Sent, First: max(r.First, 0),
	}
	// A trace's sessions carry labels of their own.
	client := cmp.Or(o.scenario.Clients[r.Client], o.scenario.Clients[replayClient], &scenario.Client{})
	if client.Users > 0 {
		r.row.Client = fmt.Sprintf("%s-%d", r.Client, c.User)
	}
	r.row.SetPrompt(c.Prompt)
	if len(c.Prompt) > 0 && c.Prompt[0].Role == call.System && !c.Prompt[0].Private {
		r.row.Group = o.prefixName(client.Prefix, c.Prompt[0].ID, c.User)
		r.row.Prefix = int(c.Prompt[0].Len)
	}
	if r.Status == result.OK {
		r.row.Last = r.Done
	}
	if client.Timeout > 0 {
		r.row.Deadline = r.Due + clock.Time(client.Timeout)
	}
	o.requests = append(o.requests, r)
}

// prefixName is the group's own name, with a number if the group has several texts.
func (o *runResults) prefixName(p *scenario.Prefix, id uint64, user int) string {
	p = cmp.Or(p, &scenario.Prefix{})
	if group, ok := strings.CutSuffix(p.Name, perMember); ok {
		return fmt.Sprintf("%s-%d", group, user)
	}
	if p.Pool == 1 && p.Name != "" {
		return p.Name
	}
	if o.prefixes[id] == "" {
		group := cmp.Or(p.Name, "prefix")
		o.prefixes[id] = fmt.Sprintf("%s-%d", group, o.groups[group])
		o.groups[group]++
	}
	return o.prefixes[id]
}

// finish numbers the requests by arrival, and names the sessions of more than one.
func (o *runResults) finish(summary *result.Summary) {
	o.summary, o.cluster = summary, o.counters.cluster()
	slices.SortFunc(o.requests, func(a, b keptRequest) int {
		return cmp.Or(cmp.Compare(a.Due, b.Due), cmp.Compare(a.Client, b.Client), a.Session-b.Session, a.Node-b.Node)
	})
	type session struct {
		client string
		index  int
	}
	names := map[session]string{}
	for _, r := range o.requests {
		if s := (session{r.Client, r.Session}); r.Node > 0 && names[s] == "" {
			names[s] = fmt.Sprintf("session_%d", len(names))
		}
	}
	for i := range o.requests {
		r := &o.requests[i]
		r.row.ID, r.row.Session = i, names[session{r.Client, r.Session}]
	}
}

func (o *runResults) traceData(w io.Writer) error {
	rows := export.NewTraceV2Writer(w, len(o.scenario.Adapters) > 0)
	for i := range o.requests {
		if err := rows.Write(&o.requests[i].row); err != nil {
			return err
		}
	}
	return rows.Flush()
}

// A resultFile is one that a flag may ask for. Its path is empty if none does.
type resultFile struct {
	path    string
	content atomicfile.Content
}

// save writes files under the names that the user's script will read next. Earlier ones move aside together.
func save(env *compat.Env, files ...resultFile) error {
	files = slices.DeleteFunc(files, func(f resultFile) bool { return f.path == "" })
	var paths []string
	for _, f := range files {
		paths = append(paths, f.path)
	}
	err := env.SetAside(paths...)
	for _, f := range files {
		err = errors.Join(err, atomicfile.Create(f.path, f.content))
	}
	return err
}

// outputPath reads the name of a file to write, and says before the run if save would refuse it.
func outputPath(flag compat.Section, ending string) string {
	path := compat.Read(flag, "")
	if path == "" {
		return ""
	}
	return plainFile(flag, path+ending)
}

func plainFile(flag compat.Section, path string) string {
	if there, err := os.Lstat(path); err == nil && !there.Mode().IsRegular() {
		flag.Failf("%s is not a plain file; name one", path)
	}
	return path
}
