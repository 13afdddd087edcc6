// Command loadline tells a team how its LLM service will hold up under its traffic.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/loadline/loadline/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	// A closed pipe is then a write error, which cannot cut a results folder short.
	signal.Ignore(syscall.SIGPIPE)
	os.Exit(cli.Main(ctx, os.Args, os.Stdout, os.Stderr))
}
