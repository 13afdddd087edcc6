package client

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/scenario"
)

// serverURLs are the addresses of one server's routes.
type serverURLs struct {
	address string
	base    url.URL // with no path
	// root is the path below which /health lies, and apiPath that below which the endpoints do, such as /v1.
	root, apiPath string
	endpoints     map[*endpoint]*url.URL
}

var versioned = regexp.MustCompile(`/v\d\w*(/openai)?$`)

// newServerURLs takes a server's root, its API's base such as /v1, or one endpoint's whole URL.
func newServerURLs(address scenario.Address, options *scenario.Server) (serverURLs, error) {
	base, err := url.Parse(string(address))
	if err != nil || base.Host == "" {
		return serverURLs{}, badinput.Field(&options.URLs, "this is not an http or https address; write it like http://localhost:8000")
	}
	chosen, written := endpointNamed(options.API()), strings.TrimRight(base.Path, "/")
	s := serverURLs{address: string(address), base: url.URL{Scheme: base.Scheme, Host: base.Host, RawQuery: base.RawQuery}, endpoints: map[*endpoint]*url.URL{}}
	apiPath, isWhole := strings.CutSuffix(written, strings.TrimPrefix(chosen.path, "/v1"))
	if !isWhole && !versioned.MatchString(written) {
		apiPath += "/v1"
	}
	s.apiPath = apiPath
	s.root = versioned.ReplaceAllString(apiPath, "")
	for _, e := range endpoints {
		s.endpoints[e] = s.inAPI(e.path)
	}
	custom := options.Path
	if custom == "" && chosen == rerank && !isWhole && options.RerankStyle != "cohere" {
		custom, written = rerankStyles[options.RerankStyle].path, s.root
	}
	if custom != "" {
		path, query, _ := strings.Cut("/"+strings.TrimLeft(custom, "/"), "?")
		if strings.HasPrefix(s.root+path, written+"/") { // both give the /v1
			written = s.root
		}
		s.endpoints[chosen].Path = written + path
		s.endpoints[chosen].RawQuery = cmp.Or(query, base.RawQuery)
	}
	return s, nil
}

func (s *serverURLs) route(e *endpoint) *url.URL { return s.endpoints[e] }

// inAPI places a path that begins with /v1.
func (s *serverURLs) inAPI(path string) *url.URL {
	at := s.base
	at.Path = s.apiPath + strings.TrimPrefix(path, "/v1")
	return &at
}

// atRoot places a path that lies outside the API.
func (s *serverURLs) atRoot(path string) *url.URL {
	at := s.base
	at.Path = s.root + path
	return &at
}
