// Command loadline tells a team how its LLM service will hold up under its traffic.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/loadline/loadline/internal/cli"
)

// echoTime is how soon another signal still counts as the first. timeout(1) and
// many supervisors signal both the process and its group, which must not cost the results.
const echoTime = 250 * time.Millisecond

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A later signal ends the process at once.
	context.AfterFunc(ctx, func() { time.AfterFunc(echoTime, stop) })
	// A closed pipe is then a write error, which cannot cut a results folder short.
	signal.Ignore(syscall.SIGPIPE)
	os.Exit(cli.Main(ctx, os.Args, os.Stdout, os.Stderr))
}
