package driver

import (
	"errors"
	"fmt"
	"io"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/core/text"
	"github.com/loadline/loadline/internal/traffic/workload"
)

// A Trace is a source of sessions that has been read from a file.
type Trace interface {
	workload.Source
	// Timed reports whether the sessions have start times of their own.
	Timed() bool
	// Len is the number of sessions in one pass over the file.
	Len() int
	// FillOutputs supplies the reply lengths that the file leaves out, and reports whether there are any.
	FillOutputs(draw func(rng.Key) int) bool
	Notices() notice.List
	// TimingNotices matter only if the sessions are sent at their own times.
	TimingNotices() notice.List
}

// A feed is where a client's sessions come from: its generator, its trace, or the caller's source.
type feed struct {
	generator *workload.Generator
	source    workload.Source // nil when the generator draws them
	trace     Trace           // nil unless it is the source

	timed, finite bool
	length        int // sessions, where that is known
	fillsOutputs  bool
}

func (c *client) connectFeed() (err error) {
	f, options := &c.feed, &c.driver.options
	f.generator = workload.NewGenerator(c.name, c.Client, c.driver.root, func(literal string) int {
		if options.CountTokens == nil || err != nil {
			return text.Count(literal)
		}
		var tokens int
		tokens, err = options.CountTokens(literal)
		return tokens
	})
	if err != nil {
		return err
	}
	f.source = options.Sources[c.name]
	if f.source != nil {
		timed, tells := f.source.(interface{ Timed() bool })
		f.timed = tells && timed.Timed()
		f.finite = true
		return nil
	}
	if c.Trace == nil {
		return nil
	}
	f.trace = options.Traces[c.name]
	if f.trace == nil {
		return fmt.Errorf("the trace of %s has not been opened", c)
	}
	f.source = f.trace
	f.timed = f.trace.Timed()
	f.finite = !c.Trace.Wrap
	if f.finite {
		f.length = f.trace.Len()
	}
	f.fillsOutputs = f.trace.FillOutputs(f.generator.Output)
	if !f.fillsOutputs && c.Output != nil {
		c.warnNoEffect("output", "The output of %s has no effect: its trace gives the length of every reply.")
	}
	return nil
}

// peek reads a source's next session ahead, since its time and its end are known no other way.
func (c *client) peek() {
	if c.feed.source == nil || c.next != nil || c.exhausted {
		return
	}
	s := c.newSession()
	err := c.feed.source.Next(&s.Session)
	if err == nil {
		err = checkGraph(&s.Session)
	}
	c.exhausted = err != nil
	if !c.exhausted {
		c.next = s
	} else if !errors.Is(err, io.EOF) {
		c.driver.fail(err)
	}
}

func checkGraph(s *workload.Session) error {
	if len(s.Nodes) == 0 {
		return fmt.Errorf("session %d has no requests", s.Index)
	}
	for i := range s.Nodes {
		n := &s.Nodes[i]
		ordered := workload.NoHistory <= n.History && n.History < i
		for _, parent := range n.After {
			ordered = ordered && 0 <= parent && parent < i
		}
		if !ordered {
			return fmt.Errorf("request %d of session %d depends on one that does not come before it", i, s.Index)
		}
	}
	return nil
}

// draw takes the next session, or is nil if the run has failed.
func (c *client) draw() *session {
	if s := c.next; s != nil {
		c.next = nil
		return s
	}
	s := c.newSession()
	if c.pace.schedule == nil && c.Users > 0 {
		c.user = c.started % c.Users
	}
	if err := c.feed.generator.Draw(&s.Session, c.started, c.user); err != nil {
		c.driver.fail(err)
		return nil
	}
	return s
}

// leavesLengthToModel reports whether a request with no stated output asks a real server for no length either.
func (c *client) leavesLengthToModel() bool {
	return c.driver.loop.IsWall() && (c.driver.scenario.Server.CapField == "none" || c.Trace != nil && c.Trace.Uncapped)
}

// notices says how the client's trace was read, and which defaults it fell back on.
func (c *client) notices() (l notice.List) {
	if c.feed.trace != nil {
		l = c.feed.trace.Notices()
	}
	input, output := c.feed.generator.Defaults()
	output = (output || c.feed.fillsOutputs && c.Output == nil) && !c.leavesLengthToModel()
	switch server := &c.driver.scenario.Server; {
	case server.Generates():
	case !c.driver.loop.IsWall():
		l.Warnf("endpoint-not-simulated", "The %s endpoint is not simulated: each request here is one prompt that gets a generated reply. "+
			"To simulate its batches of texts, use bench --mock.", server.API())
	case c.Output != nil:
		l.Notef(c.code("output-unused"), "The output of %s has no effect: the %s endpoint writes no text.", c, server.API())
	default:
		output = false
	}
	code := c.code("default-lengths")
	switch {
	case input && output:
		l.Notef(code, "No lengths were given for %s, so prompts have %d tokens and replies %d; --input and --output set others.",
			c, workload.DefaultInput, workload.DefaultOutput)
	case input:
		l.Notef(code, "No input was given for %s, so prompts have %d new tokens; --input sets another length.", c, workload.DefaultInput)
	case output:
		l.Notef(code, "No output was given for %s, so replies have %d tokens; --output sets another length.", c, workload.DefaultOutput)
	}
	if c.feed.generator.HasLiterals() && !c.driver.loop.IsWall() && c.driver.options.CountTokens == nil {
		l.Notef(c.code("estimated-tokens"), "The token counts of the literal text of %s are estimates; --tokenizer makes them exact.", c)
	}
	if c.dropped > 0 {
		l.Warnf(c.code("dropped-arrivals"), "%d arrivals of %s were dropped because its concurrency was used up, so less than its rate was sent.", c.dropped, c)
	} else if c.Arrival.WhenFull == "pause" && c.unsentShare() > 0.01 {
		l.Warnf(c.code("paused-arrivals"), "The arrivals of %s were paused for %.0f%% of the time because its concurrency was used up, so less than its rate was sent.", c, 100*c.unsentShare())
	}
	return l
}
