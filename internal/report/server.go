package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/loadline/loadline/result"
)

// server adds what was measured, and how far it kept to the plan.
func (p *Page) server(s *result.Server) {
	if s == nil || len(s.URLs) == 0 {
		return
	}
	where := s.URLs[0]
	if len(s.URLs) > 1 {
		where += fmt.Sprintf(" and %d more", len(s.URLs)-1)
	}
	if s.Software != "" {
		where = s.Software + " at " + where
	}
	p.Factf("Server", "%s, %s", where, s.Endpoint)

	var lengths []string
	for _, l := range []struct {
		*result.Lengths
		what string
	}{{s.Input, "in"}, {s.Output, "out"}, {s.Cached, "cached"}} {
		if l.Lengths != nil && l.Planned+l.Observed > 0 {
			n := float64(l.Requests)
			lengths = append(lengths, fmt.Sprintf("%s %s (%s planned)", Number(float64(l.Observed)/n), l.what, Number(float64(l.Planned)/n)))
		}
	}
	if lengths != nil {
		p.Factf("Per request", "%s", strings.Join(lengths, ", "))
	}
	if len(s.Shards) > 0 {
		p.Factf("Shards", "%d, which delayed a send by %s ms at most", len(s.Shards), Number(s.WorstLagMs))
	}
}

func (p *Page) shards(server *result.Server) {
	if server == nil || len(server.Shards) == 0 {
		return
	}
	shards := server.Shards
	var rows [][]string
	for _, s := range shards {
		row := []string{fmt.Sprintf("%d/%d", s.Index, len(shards)), cmp.Or(s.Host, Absent), s.Status, Count(s.Requests), Absent, Absent, Absent}
		if late := s.Lateness; late != nil {
			copy(row[4:], []string{Number(late.P50), Number(late.P99), Number(late.Max)})
		}
		rows = append(rows, row)
	}
	p.Break()
	p.Table([]string{"shard", "host", "status", "requests", "lateness (ms) p50", "p99", "max"}, rows)
}
