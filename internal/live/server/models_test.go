package server

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/core/modelname"
	"github.com/loadline/loadline/scenario"
)

func TestSeveralModelsAreListedEachWithItsOwnLimit(t *testing.T) {
	s := New(Backend{}, Config{
		Settings: *scenario.Default[scenario.Serve](), BlockSize: 16, MaxModelLen: 1000, Models: []Model{{"org/long", 1000}, {"short", 50}},
		ServedAs: func(name string) (string, bool) { return modelname.Find([]string{"org/long", "short"}, name) },
	})
	for _, test := range []struct {
		body, want string
		code       int
	}{
		{"", `"id":"short"`, http.StatusOK},
		{`{"model":"other","prompt":"hi"}`, "this server has org/long, short", http.StatusNotFound},
		{`{"prompt":"hi"}`, "names no model", http.StatusBadRequest},
		{`{"model":"short","prompt":"hi","max_tokens":60}`, "maximum context length is 50", http.StatusBadRequest},
		{`{"model":"LONG","prompt":"hi","max_tokens":2000}`, "maximum context length is 1000", http.StatusBadRequest},
	} {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/completions", strings.NewReader(test.body))
		if test.body == "" {
			request = httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/v1/models", nil)
		}
		reply := httptest.NewRecorder()
		s.routes.ServeHTTP(reply, request)
		if reply.Code != test.code || !strings.Contains(reply.Body.String(), test.want) {
			t.Errorf("%s: got %d %s", test.body, reply.Code, reply.Body)
		}
	}
}
