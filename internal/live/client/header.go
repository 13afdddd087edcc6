package client

import (
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"unicode"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/live/api"
)

// headerOf adds what a gateway routes on, unless the user's own headers say otherwise.
func (t *Target) headerOf(f *inFlight) http.Header {
	c, record := &f.call, &f.call.Record
	header := make(http.Header, len(t.server.header)+8)
	header[api.RequestIDHeader] = []string{t.requestID(c)}
	header[api.SessionHeader] = []string{sessionID(c)}
	if name := t.server.options.SessionHeader; name != "" {
		header.Set(name, sessionID(c))
	}
	// Each header is sent under both its current and its older name.
	set := func(name, older, value string) {
		if value != "" && !strings.ContainsFunc(value, unicode.IsControl) && t.server.header[name] == nil && t.server.header[older] == nil {
			header[name] = []string{value}
			header[older] = []string{value}
		}
	}
	set(api.ClassHeader, api.GatewayClassHeader, record.Class)
	set(api.TenantHeader, api.GatewayTenantHeader, record.Tenant)
	if c.Deadline > f.handed && c.Deadline < clock.Never {
		set(api.DeadlineHeader, api.GatewayDeadlineHeader, strconv.FormatInt(max(1, (c.Deadline-f.handed).Milliseconds()), 10))
	}
	if f.request.statesLength {
		header[api.ReplyTokensHeader] = []string{strconv.Itoa(f.request.output)}
	}
	maps.Copy(header, t.server.header)
	return header
}

func (t *Target) requestID(c *call.Call) string {
	return fmt.Sprintf("%x-%x-%d", uint64(t.server.prompts.salt), c.SessionKey, c.Record.Node)
}

func sessionID(c *call.Call) string { return strconv.FormatUint(c.SessionKey, 16) }
