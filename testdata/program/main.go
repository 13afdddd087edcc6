// This program was written against the first release. It must build and print the same for ever: never edit it.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"time"

	"github.com/loadline/loadline"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

func main() {
	s, err := scenario.Parse("inline.yaml", []byte("requests: 4\nslo: ttft.max<1m\ncluster: {step_time: 10ms}"))
	check(err)
	client := scenario.Default[scenario.Client]()
	client.Concurrency, client.Timeout = 1, scenario.Duration(time.Minute)
	s.Clients = map[string]*scenario.Client{"chat": client}
	check(s.Set("output", "3"))

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	var last time.Duration
	summary, err := loadline.Run(ctx, s, loadline.Options{OnRecord: func(r *result.Record) { last = r.Done }})
	check(err)
	fmt.Println("run:", summary.Requests.OK, summary.TTFT.P99, summary.Clients["chat"].Tokens.Output, summary.Met(), last)

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	go loadline.Serve(ctx, s, loadline.ServeOptions{Listener: listener})
	real := s.Clone()
	check(real.Set("server.url", "http://"+listener.Addr().String()))
	summary, err = loadline.Bench(ctx, real, loadline.BenchOptions{})
	check(err)
	fmt.Println("bench:", summary.Requests.OK, summary.Tokens.Output)

	var bad *scenario.Error
	_, err = scenario.Parse("bad.yaml", []byte("\nsead: 1"))
	fmt.Println("error:", errors.As(err, &bad), bad.Source, bad.Line)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
