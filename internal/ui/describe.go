package ui

import (
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/files/schema"
)

// A description is a set-up as the form shows it.
type description struct {
	YAML    string `json:"yaml"`
	Command string `json:"command"`
	// Values holds each value that is not the default, by its full path. A list or a map is JSON.
	Values map[string]string `json:"values"`
	// Keys holds the keys of each map and the indexes of each list, by its full path.
	Keys map[string][]string `json:"keys"`
}

func (s *Server) describe(u Setup) (*description, error) {
	loaded, _, err := s.load(u)
	if err != nil {
		return nil, err
	}
	text := loaded.YAML()
	root, err := schema.ParseYAML(yamlView, text)
	if err != nil {
		return nil, err
	}
	d := &description{YAML: string(text), Command: u.command("run"), Values: map[string]string{}, Keys: map[string][]string{}}
	d.add("", root)
	return d, nil
}

func (d *description) add(path string, n *schema.Node) {
	d.Values[path] = valueText(n)
	for i, child := range n.Children {
		key := child.Key
		if n.Kind == schema.List {
			key = strconv.Itoa(i)
		}
		d.Keys[path] = append(d.Keys[path], schema.Join("", key))
		d.add(schema.Join(path, key), child)
	}
}

// valueText writes a value so that --set reads it back.
func valueText(n *schema.Node) string {
	hasComma := func(item *schema.Node) bool {
		return item.Kind != schema.Scalar || strings.ContainsAny(item.Text, `,"[]{}()`)
	}
	switch {
	case n.Kind == schema.Scalar:
		return n.Text
	case n.Kind == schema.List && len(n.Children) > 0 && !slices.ContainsFunc(n.Children, hasComma):
		var items []string
		for _, item := range n.Children {
			items = append(items, item.Text)
		}
		return strings.Join(items, ",")
	}
	return string(n.JSON())
}
