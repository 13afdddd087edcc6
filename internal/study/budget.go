package study

import (
	"context"
	"errors"
	"time"
)

var errOutOfTime = errors.New("the time budget ran out")

// WithBudget returns a context that is canceled after d, unless d is 0. A study that
// it ends gives its answer so far as it does for an interruption, but with no error.
func WithBudget(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if d <= 0 {
		return ctx, func() { cancel(nil) }
	}
	timer := time.AfterFunc(d, func() { cancel(errOutOfTime) })
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// OutOfTime reports whether ctx was ended by its budget.
func OutOfTime(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errOutOfTime) }

// unlessOutOfTime drops the error of a study that its budget ended.
func unlessOutOfTime(ctx context.Context, err error) error {
	if OutOfTime(ctx) && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
