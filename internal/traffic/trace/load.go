package trace

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/traffic/trace/spool"
	"github.com/loadline/loadline/internal/traffic/workload"
	"github.com/loadline/loadline/scenario"
)

// A loader takes the rows of any format and sorts them into sessions, so that
// every fault in the file is found before the run begins.
type loader struct {
	notices notice.List
	options *scenario.Trace
	key     rng.Key
	textKey rng.Key // names the text behind hash ids and prefixes
	literal literals

	// What the format's reader found.
	file         string
	format       string
	keepsTimes   bool            // its zero means something, as the start of a recorded run does
	dated        bool            // its times count from 1970
	guessedUnit  clock.Time      // of its timestamps, where nothing states one
	commonID     uint64          // of its first hash id
	hasBlocks    bool            // it has hash ids
	systemIDs    map[uint64]bool // the system prompts that coding agents share
	emptyReplies int             // that are sent as one token
	cache        cacheEvidence

	turns    spool.Spool  // rows that belong to a session, by session
	sessions spool.Spool  // whole sessions, by start
	objects  objectReader // nil until the first JSON object has shown the format
	encoder  encoder
	checker  assembler
	scratch  workload.Session

	rows                   int
	earliest, latest       clock.Time
	timedLine, untimedLine int // of a session with a start, and of one without
	labels                 [3]map[string]bool
	adapters               map[string]int // the first line that names each
	documents              map[string]int
	models                 map[string]int // rows by the model that they name, before trace.model chooses
	askedFor               map[string]int // the first line that names each model, or none, among the sessions that are kept
	evidence               promptEvidence
	hasFollowUps           bool
	hasThinkTimes          bool
	empty, tooLong         rowCount
	noOutput, uncounted    rowCount
}

// A rowCount counts the rows that one notice is about, and remembers the first.
type rowCount struct{ rows, firstLine int }

func (t *rowCount) add(line int) {
	t.rows++
	if t.rows == 1 {
		t.firstLine = line
	}
}

func (t rowCount) String() string {
	if t.rows == 1 {
		return fmt.Sprintf("1 row (line %d)", t.firstLine)
	}
	return fmt.Sprintf("%d rows (the first on line %d)", t.rows, t.firstLine)
}

func newLoader(options *scenario.Trace, key rng.Key) *loader {
	l := &loader{options: options, key: key, textKey: key.Name("text"), file: options.File, earliest: clock.Never, documents: map[string]int{}, models: map[string]int{}}
	l.adapters, l.askedFor = map[string]int{}, map[string]int{}
	if options.Namespace != "" {
		l.textKey = rng.Root(0).Name(options.Namespace)
	}
	l.literal.options = options
	l.checker = assembler{options: options, file: options.File}
	return l
}

func (l *loader) errorAt(line int, key, format string, args ...any) error {
	return badinput.At(l.file, line, key, format, args...)
}

// add takes one row. Rows with equal session names form a session; an empty name stands alone.
func (l *loader) add(r *row, session string) error {
	if !l.admit(r) {
		return nil
	}
	if session == "" {
		return l.addSession([]row{*r})
	}
	return l.turns.Add(int64(rng.Key(0).Name(session)), l.encoder.encode(*r))
}

// admit applies the options that concern single rows.
func (l *loader) admit(r *row) bool {
	l.rows++
	r.serial = l.rows
	if !l.admitModel(r.model) {
		return false
	}
	if r.at != noTime {
		l.earliest = min(l.earliest, r.at)
		l.latest = max(l.latest, r.at)
	}
	if l.options.MaxInput > 0 && call.Tokens(r.prompt) > l.options.MaxInput {
		l.tooLong.add(r.line)
		return false
	}
	l.cache.observe(r)
	if r.reply.Len == 0 {
		l.noOutput.add(r.line)
	}
	if r.document != "" {
		l.documents[r.document]++
		if l.options.OnePerDocument && l.documents[r.document] > 1 {
			return false
		}
	}
	for i, label := range [...]string{r.client, r.class, r.tenant} {
		if label != "" && len(l.labels[i]) <= MaxLabels && !l.labels[i][label] {
			if l.labels[i] == nil {
				l.labels[i] = map[string]bool{}
			}
			l.labels[i][strings.Clone(label)] = true
		}
	}
	return true
}

// admitModel counts a row's model, and applies trace.model.
func (l *loader) admitModel(model string) bool {
	if count, known := l.models[model]; known {
		l.models[model] = count + 1
	} else if model != "" && len(l.models) <= MaxLabels {
		l.models[strings.Clone(model)] = 1
	}
	return l.options.Model == "" || strings.EqualFold(model, l.options.Model)
}

// addSession takes all the rows of a session, in order.
func (l *loader) addSession(requests []row) error {
	l.noteAdapters(requests)
	start := startOf(requests)
	l.noteAskedFor(requests)
	if start == noTime {
		l.untimedLine = cmp.Or(l.untimedLine, requests[0].line)
	} else {
		l.timedLine = cmp.Or(l.timedLine, requests[0].line)
	}
	if len(requests) > 1 || requests[0].graph.stated {
		l.hasFollowUps = l.hasFollowUps || len(requests) > 1
		l.evidence.observe(requests)
		l.checker.file = l.file
		if err := l.checker.assemble(&l.scratch, requests); err != nil {
			return err
		}
		l.hasThinkTimes = l.hasThinkTimes || l.options.ThinkScale == 0 ||
			slices.ContainsFunc(l.scratch.Nodes, func(n workload.Node) bool { return n.Think > 0 })
	}
	order := int64(start)
	if start == noTime || l.options.IgnoreTimes {
		order = int64(slices.MinFunc(requests, func(a, b row) int { return a.serial - b.serial }).serial)
	}
	return l.sessions.Add(order, l.encoder.encode(requests...))
}

// startOf is when a session starts, or noTime.
func startOf(requests []row) clock.Time {
	start := requests[0].at
	for i := 1; i < len(requests) && start != noTime; i++ {
		if requests[i].at != noTime {
			start = min(start, requests[i].at)
		}
	}
	return start
}

// origin is the moment from which the window is measured.
func (l *loader) origin() clock.Time {
	if l.dated || l.earliest < 0 {
		return l.earliest
	}
	return 0
}

func (l *loader) inWindow(at clock.Time) bool {
	at -= l.origin()
	return at >= clock.Time(l.options.From) && (l.options.To == nil || at <= clock.Time(*l.options.To))
}

// joinTurns gathers the rows of each session, wherever they stood in the file.
func (l *loader) joinTurns() error {
	defer l.turns.Close()
	cursor, err := l.turns.Cursor()
	if err != nil {
		return err
	}
	var (
		d        decoder
		requests []row
		session  int64
		segments int
	)
	for {
		key, record, err := cursor.Next()
		if len(requests) > 0 && (key != session || err != nil) {
			if err := l.addTurns(requests); err != nil {
				return err
			}
			requests, segments = requests[:0], 0
		}
		if err != nil {
			return ignoreEOF(err)
		}
		requests, session = d.decode(requests, record), key
		segments += len(requests[len(requests)-1].prompt)
		if segments > maxSessionSegments {
			return l.errorAt(requests[0].line, "", "%v", errSessionTooLarge)
		}
		if len(requests) > MaxSessionRequests {
			return l.errorAt(requests[0].line, "", "this session has more than the limit of %d requests; "+
				"if the column does not name sessions, set trace.columns.session to none", MaxSessionRequests)
		}
	}
}

func (l *loader) addTurns(requests []row) error {
	allTimed := !slices.ContainsFunc(requests, func(r row) bool { return r.at == noTime })
	slices.SortStableFunc(requests, func(a, b row) int {
		if a.turn != b.turn || !allTimed {
			return cmp.Compare(a.turn, b.turn)
		}
		return cmp.Compare(a.at, b.at)
	})
	if requests[0].graph.stated {
		return l.addSession(requests)
	}
	// A row with no time of its own is in the window if the row before it is.
	kept, keep := 0, true
	for i := range requests {
		if requests[i].at != noTime {
			keep = l.inWindow(requests[i].at)
		}
		if keep {
			requests[kept], requests[i] = requests[i], requests[kept]
			kept++
		}
	}
	if kept == 0 {
		l.timedLine = cmp.Or(l.timedLine, requests[0].line)
		return nil
	}
	return l.addSession(requests[:kept])
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (l *loader) timed() bool { return l.timedLine > 0 && !l.options.IgnoreTimes }

// finish checks what only the whole file can show.
func (l *loader) finish() error {
	if err := l.joinTurns(); err != nil {
		return err
	}
	switch o := l.options; {
	case l.timed() && l.untimedLine > 0:
		return l.errorAt(l.untimedLine, "", "this row has no timestamp, though line %d has one; add it, or set trace.ignore_times", l.timedLine)
	case o.Model != "" && len(l.models) == 0:
		return badinput.Field(&o.Model, "no row of %s names its model; if a column does, set trace.columns.model", l.file)
	case o.Model != "" && !slices.ContainsFunc(l.modelNames(), func(name string) bool { return strings.EqualFold(name, o.Model) }):
		return badinput.Field(&o.Model, "no row of %s is for this model; %s", l.file, badinput.Suggest(o.Model, l.modelNames()))
	case o.Documents > 0 && len(l.documents) == 0:
		return badinput.Field(&o.Documents, "no row of %s has a doc_id", l.file)
	case l.timedLine == 0 && (o.From > 0 || o.To != nil):
		return badinput.Field(&o.From, "%s has no timestamps for a window to select by", l.file)
	}
	l.addNotices()
	return nil
}

// modelNames lists the models that the rows name, the most frequent first.
func (l *loader) modelNames() []string { return byFrequency(l.models) }

func byFrequency(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
}

// commonestDocuments is nil when all are kept.
func (l *loader) commonestDocuments() map[string]bool {
	if l.options.Documents == 0 {
		return nil
	}
	names := byFrequency(l.documents)
	kept := map[string]bool{}
	for _, name := range names[:min(len(names), l.options.Documents)] {
		kept[name] = true
	}
	return kept
}
