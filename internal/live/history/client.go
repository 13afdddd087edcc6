package history

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
)

const (
	// maxPoints is below the 11,000 that Prometheus returns for one series.
	maxPoints     = 10_000
	maxReplyBytes = 256 << 20
	// maxSplits is how often a range that is too heavy for the server is halved.
	maxSplits = 4
)

// A client asks one Prometheus about one range of windows. Its errors and notices never hold a secret.
type client struct {
	Query
	api     v1.API
	shown   string // the URL without credentials
	secrets []string
	windows int
	notices notice.List
}

func newClient(q Query) (*client, error) {
	if !strings.Contains(q.URL, "://") {
		q.URL = "http://" + q.URL
	}
	address, err := url.Parse(q.URL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, badinput.At("--prometheus", 0, "", "write the server's address, like http://localhost:9090")
	}
	if strings.ContainsFunc(q.Token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return nil, badinput.Errorf("the token for Prometheus has a line break or another character that a header cannot hold")
	}
	address.Path, _, _ = strings.Cut(address.Path, "/api/v1")
	password, _ := address.User.Password()
	shown := url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}
	c := &client{Query: q, shown: shown.String(), secrets: []string{q.Token, password, address.RawQuery}}
	inner, err := api.NewClient(api.Config{Address: address.String(), RoundTripper: transport{address.Host, q.Token}})
	if err != nil {
		return nil, errors.New(c.hideSecrets(err.Error()))
	}
	c.api = v1.NewAPI(inner)
	return c, nil
}

// A transport adds the token to the requests for one host, so that a redirect cannot take it elsewhere.
type transport struct{ host, token string }

// A deniedError is a reply of 401 or 403.
type deniedError struct{ status int }

func (e deniedError) Error() string { return http.StatusText(e.status) }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.token != "" && request.URL.Host == t.host {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+t.token)
	}
	response, err := api.DefaultRoundTripper.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
		return nil, errors.Join(deniedError{response.StatusCode}, response.Body.Close())
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxReplyBytes)
	return response, nil
}

func (c *client) hideSecrets(text string) string {
	for _, secret := range c.secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[hidden]")
		}
	}
	return text
}

// explain names the cause of a failed query.
func (c *client) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	denied, isDenied := errors.AsType[deniedError](err)
	reply, isReply := errors.AsType[*v1.Error](err)
	network, isNetwork := errors.AsType[*net.OpError](err)
	var cause string
	switch {
	case isDenied && c.Token == "":
		cause = fmt.Sprintf("it refused the query with %d %v; put a bearer token in the variable %s", denied.status, denied, c.TokenVariable)
	case isDenied:
		cause = fmt.Sprintf("it refused the token in %s with %d %v", c.TokenVariable, denied.status, denied)
	case errors.Is(err, context.DeadlineExceeded):
		cause = fmt.Sprintf("it gave no answer within %v; raise --query-timeout, or ask for a shorter time", c.Timeout)
	case isNetwork:
		cause = fmt.Sprintf("it cannot be reached: %v", network.Err)
	case isReply && (reply.Type == v1.ErrBadResponse || reply.Type == v1.ErrClient):
		cause = fmt.Sprintf("it does not answer as Prometheus's API does (%.200s); check the address and its path", c.hideSecrets(reply.Msg))
	case isReply:
		cause = fmt.Sprintf("it could not run a query: %.300s", c.hideSecrets(reply.Msg))
	default:
		cause = fmt.Sprintf("the query failed: %v", err)
	}
	return errors.New(c.hideSecrets(fmt.Sprintf("Prometheus at %s: %s", c.shown, cause)))
}

func (c *client) warnOf(warnings v1.Warnings) {
	for _, warning := range warnings {
		c.notices.Warnf("prometheus-warning", "Prometheus warns that its answer may be incomplete: %.300s", c.hideSecrets(warning))
	}
}

// labelValues lists the values that a label has in the series that match.
func (c *client) labelValues(ctx context.Context, label, matchers string) ([]string, error) {
	limited, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	values, warnings, _, err := c.api.LabelValues(limited, label, []string{"{" + matchers + "}"}, c.From, c.To)
	if err != nil {
		return nil, c.explain(ctx, err)
	}
	c.warnOf(warnings)
	var texts []string
	for _, value := range values {
		texts = append(texts, c.hideSecrets(string(value)))
	}
	return texts, nil
}

// A series has a value for each window, which is NaN where there was none.
type series struct {
	labels model.Metric
	values []float64
}

// evaluate runs an expression at the end of every window.
func (c *client) evaluate(ctx context.Context, expression string) (map[model.Fingerprint]series, error) {
	found := map[model.Fingerprint]series{}
	for first := 0; first < c.windows; first += maxPoints {
		if err := c.evaluateRange(ctx, expression, first, min(c.windows, first+maxPoints), maxSplits, found); err != nil {
			return nil, c.explain(ctx, err)
		}
	}
	return found, nil
}

func (c *client) evaluateRange(ctx context.Context, expression string, from, to, splits int, found map[model.Fingerprint]series) error {
	limited, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	end := func(window int) time.Time { return c.From.Add(time.Duration(window+1) * c.Window) }
	value, warnings, _, err := c.api.QueryRange(limited, expression, v1.Range{Start: end(from), End: end(to - 1), Step: c.Window})
	if reply, ok := errors.AsType[*v1.Error](err); ok && reply.Type == v1.ErrExec && splits > 0 && to-from > 1 {
		// Prometheus gives this error when a query would load too many samples.
		if err := c.evaluateRange(ctx, expression, from, (from+to)/2, splits-1, found); err != nil {
			return err
		}
		return c.evaluateRange(ctx, expression, (from+to)/2, to, splits-1, found)
	}
	if err != nil {
		return err
	}
	c.warnOf(warnings)
	matrix, _ := value.(model.Matrix)
	for _, stream := range matrix {
		s, known := found[stream.Metric.Fingerprint()]
		if !known {
			s = series{stream.Metric, unknowns(c.windows)}
			found[stream.Metric.Fingerprint()] = s
		}
		for _, point := range stream.Values {
			// A query frontend may align the points to its own grid.
			window := int(math.Round(float64(point.Timestamp.Time().Sub(end(0))) / float64(c.Window)))
			if v := float64(point.Value); window >= from && window < to && v >= 0 && !math.IsInf(v, 0) {
				s.values[window] = v
			}
		}
	}
	return nil
}

func unknowns(n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = math.NaN()
	}
	return values
}
