// Package cli is the command line. Each verb has a file, which loads a
// scenario, calls one function and prints.
package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/core/bug"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/report/page"
)

// An exitCode ends the command with that code, its cause having been shown.
type exitCode int

const (
	exitError       exitCode = 1
	exitBadInput    exitCode = 2
	exitMissed      exitCode = 3
	exitInvalid     exitCode = 4
	exitInterrupted exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// version is set by the release script. Other builds take it from the module.
var version string

// Main runs a command line, whose first word is the program's name, and returns its exit code.
func Main(ctx context.Context, argv []string, stdout, stderr io.Writer) int {
	return int(showError(execute(ctx, argv, stdout, stderr), stderr))
}

func execute(ctx context.Context, argv []string, stdout, stderr io.Writer) (err error) {
	// A run catches its own panics, with its scenario. This is for those outside any run.
	defer bug.Catch(&err, nil)
	root := newRoot()
	root.SetArgs(argumentsOf(argv))
	root.SetOut(stdout)
	root.SetErr(stderr)
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	// Cobra ignores a failure to write the help, so the help is written here.
	var text bytes.Buffer
	showHelp := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if hasVerbHelp(cmd) {
			text.WriteString(verbHelp(cmd, cmd.Flags().Changed("help")))
			return
		}
		cmd.SetOut(&text)
		showHelp(cmd, args)
	})
	cmd, err := root.ExecuteContextC(ctx)
	if text.Len() > 0 {
		_, err = text.WriteTo(stdout)
		return err
	}
	// A failure to print --version is no mistake in the flags.
	if _, failedToPrint := errors.AsType[*fs.PathError](err); failedToPrint {
		return err
	}
	if err != nil && !started && !badinput.Is(err) {
		err = badinput.Errorf("%s\nSee '%s --help'.", strings.TrimSpace(err.Error()), cmd.CommandPath())
	}
	return err
}

// showError shows an error that has not been shown, and gives its exit code.
func showError(err error, stderr io.Writer) exitCode {
	if code, shown := errors.AsType[exitCode](err); shown || err == nil {
		return code
	}
	code, message := exitError, err.Error()
	switch {
	case errors.Is(err, context.Canceled):
		code, message = exitInterrupted, "interrupted"
	case badinput.Is(err):
		code = exitBadInput
	case errors.Is(err, syscall.EPIPE):
		message = "standard output was closed before everything was printed"
	}
	for line := range strings.SplitSeq("loadline: "+message, "\n") {
		_, _ = fmt.Fprintln(stderr, page.Plain(line))
	}
	return code
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "loadline",
		Short: "How will an LLM service hold up under its traffic? Simulate it, measure it, and size it.",
		Example: "  loadline run --model llama-3.1-8b --gpu h100 --rate 20 --input 512 --output 128\n" +
			"  loadline run chat.yaml --replicas 4 --slo 'ttft.p99<500ms'",
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(suggestFlag)
	cobra.EnableCommandSorting = false
	for _, group := range verbGroups() {
		if len(group.verbs) > 0 {
			root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		}
		for _, verb := range group.verbs {
			verb.GroupID = group.title
			showUsageOnWrongArguments(verb)
			root.AddCommand(verb)
		}
	}
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print the version", Example: "  loadline version", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "loadline version", root.Version)
			return err
		},
	})
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "" {
		return info.Main.Version
	}
	return version
}
