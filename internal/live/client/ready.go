package client

import (
	"context"
	"net/http"
	"time"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/live/api"
	"github.com/loadline/loadline/result"
)

// awaitServers returns the first server's models once all are ready, or the wait is over.
func (p *prober) awaitServers(ctx context.Context) []api.Model {
	wait := time.Duration(p.options.Wait)
	deadline := time.Now().Add(wait)
	var first []api.Model
	for i, s := range p.servers {
		if i > 0 && wait == 0 {
			break
		}
		models, f := p.checkReady(ctx, &s)
		if f != nil && wait > 0 {
			p.status("waiting up to %v for %s (%s)", p.options.Wait, s.address, p.explain(f))
		}
		for f != nil && time.Until(deadline) > 0 && clock.Sleep(ctx, readyPoll) {
			models, f = p.checkReady(ctx, &s)
		}
		if f != nil && wait > 0 {
			p.notices.Warnf(notice.About("server-not-ready", s.address), "%s was not ready after %v (%s).", s.address, p.options.Wait, p.explain(f))
		}
		if i == 0 {
			first = models
		}
	}
	return first
}

// checkReady takes a refusal such as 401 or 404 for a server that is up, since waiting would not change it.
func (p *prober) checkReady(ctx context.Context, s *serverURLs) ([]api.Model, *failure) {
	var list struct {
		Data []struct { // only what every server writes in the same type
			ID      string `json:"id"`
			OwnedBy string `json:"owned_by"`
		} `json:"data"`
	}
	isStarting := func(f *failure) bool {
		return f != nil && (f.blame == unreachable || f.status == result.TimedOut || f.code >= http.StatusInternalServerError)
	}
	if f := p.fetchJSON(ctx, s.inAPI(api.ModelsPath), nil, p.timeout(listTimeout), &list); isStarting(f) {
		return nil, f
	}
	var models []api.Model
	for _, m := range list.Data {
		models = append(models, api.Model{ID: m.ID, OwnedBy: m.OwnedBy})
	}
	if p.options.Wait > 0 { // some list their model while it loads
		if _, f := p.fetch(ctx, s.atRoot(api.HealthPath), nil, p.timeout(listTimeout)); isStarting(f) {
			return models, f
		}
	}
	return models, nil
}
