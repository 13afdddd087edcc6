package history

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/files/badinput"
)

var matcherPattern = regexp.MustCompile(`^\s*([a-zA-Z_]\w*)\s*(=~|!~|!=|=)\s*("(?:[^"\\]|\\.)*"|'[^']*'|[^,"'{}\s]*)\s*(?:,|$)`)

// parseSelector returns label matchers with their values quoted afresh, so that a selector cannot be anything else in a query.
func parseSelector(selector string) (matchers []string, err error) {
	rest := strings.TrimSpace(selector)
	if strings.HasPrefix(rest, "{") {
		rest = strings.TrimSpace(strings.TrimSuffix(rest[1:], "}"))
	}
	for rest != "" {
		parts := matcherPattern.FindStringSubmatch(rest)
		if parts == nil {
			return nil, badinput.At("--selector", 0, "", `write label matchers, like namespace="prod",pod=~"llama-.*"`)
		}
		value := strings.Trim(parts[3], "'")
		if strings.HasPrefix(parts[3], `"`) {
			value, err = strconv.Unquote(parts[3])
		}
		if err == nil && strings.HasSuffix(parts[2], "~") {
			_, err = regexp.Compile(value)
		}
		if err != nil {
			return nil, badinput.At("--selector", 0, parts[1], "%v", err)
		}
		matchers = append(matchers, parts[1]+parts[2]+strconv.Quote(value))
		rest = strings.TrimSpace(rest[len(parts[0]):])
	}
	return matchers, nil
}
