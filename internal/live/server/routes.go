package server

import (
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/loadline/loadline/internal/core/bug"
	"github.com/loadline/loadline/internal/live/api"
)

// A handler returns a refusal, or nil once it has answered.
type handler func(http.ResponseWriter, *http.Request) *api.Error

// errDisconnect is the refusal that breaks the connection, as serve.faults.disconnect asks.
var errDisconnect = &api.Error{}

func (s *Server) newRoutes() *http.ServeMux {
	routes := http.NewServeMux()
	add := func(pattern string, h handler, errorBody func(*api.Error) any) {
		routes.Handle(pattern, s.answering(s.guarded(h), errorBody))
	}
	ofBody := func(answer func(http.ResponseWriter, []byte) *api.Error) handler {
		return func(w http.ResponseWriter, r *http.Request) *api.Error {
			return s.withBody(w, r, func(body []byte) *api.Error { return answer(w, body) })
		}
	}
	var paths []string
	for _, p := range protocols {
		paths = append(paths, p.paths[0])
		for _, path := range p.paths {
			add("POST "+path, func(w http.ResponseWriter, r *http.Request) *api.Error { return s.infer(w, r, &p) }, p.errorBody)
		}
	}
	add("POST "+api.TokenizePath, ofBody(s.answerTokenize), nil)
	add("POST "+api.ChatPath+"/render", ofBody(answerRender), nil)
	add("POST "+api.MessagesPath+"/count_tokens", ofBody(countTokens), anthropicError)
	add("POST "+api.ResetCachePath, s.resetCache, nil)
	add("GET "+api.ModelsPath, s.listModels, nil)
	routes.Handle("GET "+api.MetricsPath, promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET "+api.HealthPath, func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("GET /version", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, map[string]string{"version": "loadline"})
	})
	routes.Handle("/", s.answering(func(_ http.ResponseWriter, r *http.Request) *api.Error {
		return refuse(http.StatusNotFound, "there is no %s %.200s; POST to %s or %s, or GET %s, %s or %s", r.Method, r.URL.Path,
			strings.Join(paths, ", "), api.TokenizePath, api.ModelsPath, api.HealthPath, api.MetricsPath)
	}, nil))
	return routes
}

// answering writes a handler's refusal in its API's layout. A panic in the handler costs that request alone.
func (s *Server) answering(h handler, errorBody func(*api.Error) any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		refusal, err := s.try(h, w, r)
		if err != nil {
			s.warn(fmt.Sprintf("A request failed: %v.", err))
			refusal = internalFault()
		}
		switch {
		case refusal == nil:
		case refusal == errDisconnect:
			panic(http.ErrAbortHandler) // how a handler breaks its connection, under HTTP/1 and 2 alike
		case errorBody != nil:
			writeJSON(w, refusal.Code, errorBody(refusal))
		default:
			writeJSON(w, refusal.Code, api.Failure{Error: *refusal})
		}
	}
}

func (s *Server) try(h handler, w http.ResponseWriter, r *http.Request) (_ *api.Error, err error) {
	defer bug.Catch(&err, s.config.Scenario)
	return h(w, r), nil
}

func internalFault() *api.Error {
	return refuse(http.StatusInternalServerError, "this is a bug in loadline, not a mistake in the request; the server's log has the details")
}

// guarded checks the key and the limit on open requests.
func (s *Server) guarded(next handler) handler {
	limit := int64(s.config.Settings.MaxInFlight)
	return func(w http.ResponseWriter, r *http.Request) *api.Error {
		if s.config.APIKey != "" && !s.hasKey(r.Header) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			return refuse(http.StatusUnauthorized, "the API key is missing or wrong; send it as Authorization: Bearer KEY, or as x-api-key")
		}
		defer s.inFlight.Add(-1)
		if s.inFlight.Add(1) > limit {
			return refuse(http.StatusServiceUnavailable, "%d requests are open already (serve.max_in_flight)", limit)
		}
		return next(w, r)
	}
}

func (s *Server) hasKey(header http.Header) bool {
	isKey := func(given string) bool {
		return subtle.ConstantTimeCompare([]byte(given), []byte(s.config.APIKey)) == 1
	}
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && isKey(token) || isKey(header.Get(api.AnthropicKeyHeader))
}

// resetCache gives later prompts a new salt. They find nothing of what was cached, which is evicted as room is needed.
func (s *Server) resetCache(http.ResponseWriter, *http.Request) *api.Error {
	s.cacheResets.Add(1)
	return nil
}

func refuse(status int, format string, args ...any) *api.Error {
	kind := strings.ReplaceAll(http.StatusText(status), " ", "")
	return &api.Error{Message: fmt.Sprintf(format, args...), Type: strings.TrimSuffix(kind, "Error") + "Error", Code: status}
}

func badRequest(format string, args ...any) *api.Error {
	return refuse(http.StatusBadRequest, format, args...)
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}
