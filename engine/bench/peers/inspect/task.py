"""The benchmark's workload in Inspect AI. As a script, prints how many cases the last run saved as passed."""

import re

from inspect_ai import Task, task
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.log import list_eval_logs, read_eval_log
from inspect_ai.scorer import Score, Scorer, Target, accuracy, scorer
from inspect_ai.solver import TaskState, generate


# One scorer for the three checks is quicker than three scorers.
@scorer(metrics=[accuracy()])
def checks() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        reply = state.output.completion
        return Score(value=target.text in reply and bool(re.search(r"is \d+\.", reply)) and "sorry" not in reply)

    return score


@task
def cases() -> Task:
    rows = json_dataset("cases.jsonl", FieldSpec(input="prompt", target="answer"))
    return Task(dataset=rows, solver=generate(), scorer=checks())


if __name__ == "__main__":
    results = read_eval_log(list_eval_logs("logs")[0], header_only=True).results
    assert results is not None
    print(round(results.scores[0].metrics["accuracy"].value * results.completed_samples))
