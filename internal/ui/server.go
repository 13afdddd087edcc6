// Package ui serves the web page of loadline ui. It is one more front end over the same studies
// as the command line: the page's state is a list of flags, which the command line's own parser
// turns into a scenario, so the command that the page shows always gives the page's figures.
package ui

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/scenario"
)

//go:embed static
var static embed.FS

// A Config says what the page starts with, and what it may read.
type Config struct {
	// Start is the set-up that the page opens with.
	Start Setup
	// Paths are further files and folders that the page may read: saved results, traces and models.
	Paths []string
	// Load turns the arguments of loadline run into a scenario.
	Load func(args []string) (*scenario.Scenario, notice.List, error)
	// Token, if set, is the password that every request must carry. Without one, only loopback hosts are served.
	Token string
	// Maker names the program and its version in downloaded reports.
	Maker string
}

// A Server is the page's HTTP handler. Close it to remove the files that were uploaded.
type Server struct {
	http.Handler
	config  Config
	files   *readableFiles
	jobs    *jobs
	reports reportCache
}

// New checks the starting set-up, and returns the server.
func New(config Config) (*Server, error) {
	s := &Server{config: config, jobs: newJobs()}
	start, _, err := config.Load(config.Start.args())
	if err != nil {
		return nil, err
	}
	// What the page would refuse from the browser is replaced by the settings that it stands for.
	if config.Start.checkSettings() != nil {
		expanded, err := setupOf(start)
		if err != nil {
			return nil, err
		}
		s.config.Start = *expanded
	}
	s.files, err = newReadableFiles(config, start)
	if err != nil {
		return nil, err
	}
	page, err := fs.Sub(static, "static")
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /", withoutListings(http.FileServerFS(page)))
	mux.HandleFunc("GET /report/{id}", s.serveReport)
	mux.HandleFunc("POST /api/upload", s.upload)
	mux.Handle("POST /api/catalogue", reply(s.catalogue))
	mux.Handle("POST /api/describe", reply(s.describe))
	mux.Handle("POST /api/yaml", reply(s.fromYAML))
	mux.Handle("POST /api/files", reply(s.listFiles))
	mux.Handle("POST /api/stop", reply(s.jobs.stop))
	mux.Handle("POST /api/explore", stream(s.jobs, s.explore))
	mux.Handle("POST /api/explain", stream(s.jobs, s.explain))
	mux.Handle("POST /api/plan", stream(s.jobs, s.plan))
	mux.Handle("POST /api/results", stream(s.jobs, s.openResults))
	s.Handler = guard(config.Token, mux)
	return s, nil
}

// withoutListings keeps a file server from listing a folder. The root is served as its index.html.
func withoutListings(files http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" && strings.HasSuffix(r.URL.Path, "/") {
			http.NotFound(w, r)
			return
		}
		files.ServeHTTP(w, r)
	})
}

// Serve answers requests until ctx ends, which also ends the work that they started.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: s, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Close removes the files that were uploaded.
func (s *Server) Close() error { return s.files.removeUploads() }
