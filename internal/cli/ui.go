package cli

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/ui"
	"github.com/loadline/loadline/scenario"
)

const (
	tokenVariable  = "LOADLINE_UI_TOKEN"
	minTokenLength = 16
)

func newUI() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ui [SCENARIO.yaml | RESULTS | TRACE]...",
		Short: "Explore, plan and explain in a web page, with the simulation under a slider",
		Long: "The page is served locally. It starts from the scenario files and flags that you give, and can open the results and\n" +
			"traces that you name. It reads no other file, fetches nothing, and never sends load to a server.",
		Example: "  loadline ui\n  loadline ui chat.yaml results/\n  loadline ui --model qwen3-32b --gpu h200 --rate 10",
	}
	listen := cmd.Flags().String("listen", "127.0.0.1:8080", "The `address` to serve on. Any but a loopback address needs a token in "+tokenVariable+".")
	flags := addScenarioFlags(cmd, workloadPart, clusterPart)
	rewordFlag(cmd, "slo", "The objectives that the page starts with, such as ttft.p99<500ms.")
	out := addPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config := uiConfig(args, flags)
		if err := checkUIAddress(*listen, config.Token); err != nil {
			return err
		}
		// A model that is neither in the catalogue nor on this machine would otherwise be downloaded.
		if err := os.Setenv("HF_HUB_OFFLINE", "1"); err != nil {
			return err
		}
		out.warn(flags.unread("ui", serverPart, servePart).Texts(notice.Warning)...)
		server, err := ui.New(config)
		if err != nil {
			return err
		}
		listener, err := net.Listen("tcp", *listen)
		if err != nil {
			return badinput.At("--listen", 0, "", "%v; choose another address, such as 127.0.0.1:0 for any free port", err)
		}
		ready := struct {
			URL string `json:"url"`
		}{"http://" + listener.Addr().String()}
		if err := out.print(ready, func(p *page.Page) { p.Linef("Open %s in a browser. Ctrl-C stops it.", ready.URL) }); err != nil {
			return errors.Join(err, listener.Close())
		}
		err = server.Serve(cmd.Context(), listener)
		return errors.Join(err, server.Close())
	}
	return cmd
}

func uiConfig(args []string, flags *scenarioFlags) ui.Config {
	config := ui.Config{Load: loadArguments, Token: os.Getenv(tokenVariable), Maker: strings.TrimSpace("loadline ui " + buildVersion())}
	for _, path := range args {
		if slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path))) {
			config.Start.Files = append(config.Start.Files, path)
		} else {
			config.Paths = append(config.Paths, path)
		}
	}
	for _, a := range flags.assignments {
		// The page shows its settings, and those of a server may be secret.
		if slices.Contains([]part{serverPart, servePart}, partOf(a.path)) {
			continue
		}
		for _, value := range a.values {
			config.Start.Settings = append(config.Start.Settings, ui.Setting{Path: a.path, Value: value})
		}
	}
	return config
}

func checkUIAddress(address, token string) error {
	host, _, err := net.SplitHostPort(address)
	switch {
	case err != nil:
		return badinput.At("--listen", 0, "", "%q is not a host and a port; write one like 127.0.0.1:8080", address)
	case token != "" && len(token) < minTokenLength:
		return badinput.Errorf("the token in %s is too easy to guess; give it at least %d characters", tokenVariable, minTokenLength)
	case token == "" && !ui.IsLoopback(host):
		return badinput.At("--listen", 0, "", "other machines can reach %s, so the page needs a token; put one in %s, and give it as the password when the browser asks", address, tokenVariable)
	}
	return nil
}

// loadArguments reads a scenario from the arguments of loadline run, exactly as that command does.
func loadArguments(args []string) (*scenario.Scenario, notice.List, error) {
	cmd := new(cobra.Command)
	flags := defineScenarioFlags(cmd, workloadPart, clusterPart)
	if err := cmd.Flags().Parse(args); err != nil {
		return nil, nil, badinput.Errorf("%v", err)
	}
	s, err := flags.load(cmd.Flags().Args())
	return s, flags.unread("ui", serverPart, servePart), err
}
