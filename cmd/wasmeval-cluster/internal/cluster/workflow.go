package cluster

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/wasmeval/wasmeval/engine/store"
	"github.com/wasmeval/wasmeval/hostfns/fault"
)

// A change to what a workflow does needs a new name, as running ones replay their history.
const (
	planWorkflow  = "wasmeval.plan.v1"
	runWorkflow   = "wasmeval.run.v1"
	agreeActivity = "wasmeval.agree.v1"
	batchActivity = "wasmeval.batch.v1"
	startedSignal = "started"
)

const (
	// At about ten events each, these keep a history below half of where Temporal starts to warn.
	batchesPerHistory = 400
	agreeTimeout      = 5 * time.Minute
	// Only a heartbeat can tell a slow batch from a dead one.
	batchTimeout = 365 * 24 * time.Hour
)

// agreement is a worker's answer to a job.
type agreement struct {
	terms
	// Job is the same job with the header that the worker planned, if it had none.
	Job     string
	Refusal *fault.Error
}

// round is the run workflow's input and state.
type round struct {
	Job      string
	Patience time.Duration
	Dealer   dealer
}

// outcome is the run workflow's result.
type outcome struct {
	Spent store.Spent
	Stop  *fault.Error
}

// agree is local, so that it need not wait for a worker to finish its batch.
func agree(ctx workflow.Context, job string) (agreed agreement, err error) {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{ScheduleToCloseTimeout: agreeTimeout})
	err = workflow.ExecuteLocalActivity(ctx, agreeActivity, job).Get(ctx, &agreed)
	return agreed, err
}

// conduct keeps one batch waiting in the queue, and deals another whenever a
// worker starts that. So it uses all the workers that there are, and ties up
// little of the budget.
func conduct(ctx workflow.Context, r round) (outcome, error) {
	d := &r.Dealer
	if d.Concurrency == 0 {
		agreed, err := agree(ctx, r.Job)
		if err != nil {
			agreed.Refusal = fault.From(err, fault.Usage)
		}
		d.terms, d.Stop = agreed.terms, agreed.Refusal
	}
	batchCtx, recall := workflow.WithCancel(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: batchTimeout, HeartbeatTimeout: r.Patience, WaitForCancellation: true,
		// Temporal's own retry would spend the same lease twice.
		RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	}))
	defer recall()

	waiting, historyEnd := 0, d.Dealt+batchesPerHistory
	taken := func(number int) {
		if number == waiting {
			waiting = 0
		}
	}
	events := workflow.NewSelector(ctx).AddReceive(workflow.GetSignalChannel(ctx, startedSignal), func(signals workflow.ReceiveChannel, _ bool) {
		var number int
		signals.Receive(ctx, &number)
		taken(number)
	})
	for {
		if waiting == 0 && ctx.Err() == nil && d.Dealt < historyEnd {
			if next, dealt := d.deal(); dealt {
				next.Job, waiting = r.Job, next.Number
				events.AddFuture(workflow.ExecuteActivity(batchCtx, batchActivity, next), func(answer workflow.Future) {
					taken(next.Number)
					collect(ctx, d, next, answer)
				})
			}
		}
		if d.Stop != nil {
			recall()
		}
		if len(d.out) == 0 {
			break
		}
		events.Select(ctx)
	}
	switch {
	case d.Stop != nil || len(d.Todo) == 0:
	case ctx.Err() != nil:
		d.Stop = fault.New(fault.Usage, "the run was cancelled")
	default:
		return outcome{}, workflow.NewContinueAsNewError(ctx, runWorkflow, r)
	}
	return outcome{d.Spent, d.Stop}, nil
}

func collect(ctx workflow.Context, d *dealer, ended batch, future workflow.Future) {
	var answer receipt
	switch err := future.Get(ctx, &answer); {
	case err == nil:
		d.settle(ended, answer)
	case temporal.IsCanceledError(err):
		// A batch that had started answers with a receipt, even when it is recalled.
		d.settle(ended, receipt{Left: []span{ended.Turns}})
	default:
		d.lose(ended, err)
	}
}
