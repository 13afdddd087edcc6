package scenario

import "github.com/loadline/loadline/internal/schema"

// Server is the real server that bench measures.
type Server struct {
	URLs []string `yaml:"url" flag:"url" help:"Address of the server, or several."`
}

func (s *Server) check(ck *schema.Checker) {}
