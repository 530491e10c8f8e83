package cli

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/wasmeval/wasmeval/engine"
	"github.com/wasmeval/wasmeval/engine/pack"
	"github.com/wasmeval/wasmeval/engine/report"
	"github.com/wasmeval/wasmeval/engine/store"
)

const mostDryEvals = 20

// dryRun shows the plan even if the run would be refused, and then says why it would be.
func (a *app) dryRun(loaded *pack.Pack, options engine.Options, asJSON bool) error {
	preview, err := engine.Plan(loaded, options)
	if err != nil {
		return err
	}
	header, setup := &preview.Header, preview.Setup
	var ids []string
	for eval := range preview.Plan.EachEval() {
		ids = append(ids, eval.ID)
		if !asJSON && len(ids) == mostDryEvals {
			break
		}
	}
	if asJSON {
		err = report.WriteJSON(a.Stdout, struct {
			Attempts int      `json:"attempts"`
			Evals    []string `json:"evals"`
			store.Settings
			MaxTokens int64   `json:"maxTokens"`
			Budget    float64 `json:"budget,omitzero"`
		}{header.Planned, ids, header.Settings, setup.Spend.MaxTokens, setup.Spend.BudgetUSD})
	} else {
		table := newTable(a.Stdout)
		table.row("Would run", fmt.Sprintf("%s of %s, %d at a time", plural(header.Planned, "attempt"), plural(header.Evals, "eval"), setup.Concurrency))
		var agents, judges []string
		for _, agent := range header.Agents {
			agents = append(agents, fmt.Sprintf("%s: %s", describeSubject(agent), plural(header.PlannedByAgent[agent.Name], "attempt")))
		}
		for _, judge := range header.Judges {
			judges = append(judges, describeSubject(judge))
		}
		table.list("Agents", agents, len(agents))
		table.list("Judges", judges, len(judges))
		spending := humanize.Comma(setup.Spend.MaxTokens) + " tokens"
		if setup.Spend.BudgetUSD > 0 {
			spending += fmt.Sprintf(" and $%g", setup.Spend.BudgetUSD)
		}
		table.row("At most", spending)
		if len(header.Grants) > 0 {
			table.row("Grants", strings.Trim(fmt.Sprint(header.Grants), "[]"))
		}
		table.list("Evals", ids, header.Evals)
		err = table.Flush()
	}
	if err != nil {
		return err
	}
	return preview.Permitted(loaded)
}

func describeSubject(subject store.Subject) string {
	spec := subject.Spec
	if subject.Model != "" && !strings.HasSuffix(spec, ":"+subject.Model) {
		spec += " with the model " + subject.Model
	}
	if spec == subject.Name || subject.Spec == "" {
		return subject.Name
	}
	return subject.Name + " (" + spec + ")"
}
