package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/runner"
)

// listening is what serve prints once it is ready, so that a script can learn a port that the system chose.
type listening struct {
	URL   string `json:"url"`
	Model string `json:"model"`
	// Models are all the names that the server lists, if there are several.
	Models []string `json:"models,omitempty"`
}

func newServe() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve [SCENARIO.yaml...]",
		Short: "Be an OpenAI-compatible server whose timing is the simulated cluster's",
		Example: "  loadline serve --model llama-3.1-8b --gpu h100\n" +
			"  loadline serve chat.yaml --listen :8000 --set serve.faults.error=0.01",
	}
	flags := addScenarioFlags(cmd, clusterPart, servePart)
	hideFlags(cmd, "gpu-price", "tokenizer")
	out := addPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		s, err := flags.load(files)
		if err != nil {
			return err
		}
		warnings, err := s.Validate()
		if err != nil {
			return err
		}
		out.warn(slices.Concat(flags.unread("serve", workloadPart, serverPart).Texts(notice.Warning), warnings)...)
		mock, err := runner.NewMock(cmd.Context(), s, runner.MockOptions{OnWarning: func(sentence string) { out.warn(sentence) }})
		if err != nil {
			return err
		}
		ready := listening{URL: "http://" + mock.Addr().String(), Model: mock.Model}
		if len(mock.Models) > 1 {
			ready.Models = mock.Models
		}
		if err := out.print(ready, func(text *page.Page) {
			text.Linef("Serving %s at %s. Ctrl-C stops it.", strings.Join(mock.Models, ", "), ready.URL)
		}); err != nil {
			return err
		}
		defer context.AfterFunc(cmd.Context(), func() {
			out.log("", fmt.Sprintf("Stopping: requests in flight have %v to finish.", s.Serve.Grace))
		})()
		return mock.Serve(cmd.Context())
	}
	return cmd
}
