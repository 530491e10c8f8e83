"""Writes expected.json: seeded runs, and their statistics by SciPy and statsmodels.

pip install scipy statsmodels && python expected.py
"""

import itertools
import json
import random
from pathlib import Path
from typing import Any

import numpy as np
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint

# Each eval is a list of attempts: [outcome, score, milliseconds].
Attempt = tuple[str, float, int]
Run = list[list[Attempt]]
Json = dict[str, Any]
Z = stats.norm.ppf(0.975)


def make_run(seed: int, evals: int, runs: int, spread: float, unscored: float) -> Run:
    rng = random.Random(seed)

    def attempt(chance: float) -> Attempt:
        outcome = "passed" if rng.random() < chance else "failed"
        if rng.random() < unscored:
            outcome = rng.choice(["errored", "skipped"])
        return outcome, round(rng.uniform(0, chance), 2), rng.randrange(5, 900)

    chances = [rng.betavariate(1.4 / spread, 1 / spread) for _ in range(evals)]
    return [[attempt(chance) for _ in range(runs)] for chance in chances]


def scored(attempts: list[Attempt]) -> list[Attempt]:
    return [a for a in attempts if a[0] in ("passed", "failed")]


def passes(attempts: list[Attempt]) -> list[float]:
    return [float(a[0] == "passed") for a in scored(attempts)]


def scores(attempts: list[Attempt]) -> list[float]:
    return [a[1] for a in scored(attempts)]


def estimate(value: float, low: float, high: float, lowest: float = 0) -> Json:
    return {"value": value, "interval": {"low": max(low, lowest), "high": min(high, 1)}}


def clustered(clusters: list[list[float]]) -> Any:
    values = np.concatenate(clusters)
    groups = np.repeat(range(len(clusters)), [len(c) for c in clusters])
    model = sm.OLS(values, np.ones(len(values)))
    return model.fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True)


def wilson(rate: float, size: float) -> Json:
    return estimate(rate, *proportion_confint(rate * size, size, method="wilson"))


def pass_rate(clusters: list[list[float]]) -> Json:
    sizes = np.array([len(c) for c in clusters])
    fit = clustered(clusters)
    rate = np.concatenate(clusters).mean()
    design = (Z / stats.t.ppf(0.975, len(clusters) - 1)) ** 2
    effective = rate * (1 - rate) / fit.bse[0] ** 2 * design
    return wilson(rate, np.clip(effective, sizes.sum() ** 2 / (sizes**2).sum(), sizes.sum()))


def repeat(clusters: list[list[float]], k: int, evals: int) -> Json:
    """Tries every way to draw k attempts, in place of the closed form."""
    draws = [list(itertools.combinations(c, k)) for c in clusters if len(c) >= k]
    result: Json = {"k": k, "tooFew": evals - len(draws)}
    for name, wanted in (("passAtK", any), ("passHatK", all)):
        result[name] = wilson(np.mean([np.mean([wanted(d) for d in ways]) for ways in draws]), len(draws))
    return result


def summarise(run: Run) -> Json:
    kept = [e for e in run if scored(e)]
    runs = len(run[0])
    score = clustered([scores(e) for e in kept])
    times = [a[2] for e in run for a in scored(e)]
    ks = sorted({k for k in (1, 2, 3, 5, runs) if k <= runs and runs > 1})
    return {
        "passRate": pass_rate([passes(e) for e in kept]),
        "meanScore": estimate(score.params[0], *score.conf_int()[0]),
        "repeats": [repeat([passes(e) for e in kept], k, len(run)) for k in ks],
        "latencyMs": {"mean": np.mean(times)}
        | dict(zip(("p50", "p90", "p95", "p99", "max"), np.percentile(times, [50, 90, 95, 99, 100]))),
    }


def compare(a: Run, b: Run) -> Json:
    pairs = [(x, y) for x, y in zip(a, b) if scored(x) and scored(y)]
    changes = np.array([np.mean(passes(y)) - np.mean(passes(x)) for x, y in pairs])
    gains, losses, size = int((changes > 0).sum()), int((changes < 0).sum()), len(pairs) + 2
    if len(a[0]) == 1:
        # Bonett and Price's formula for paired proportions.
        gain, loss = (gains + 1) / size, (losses + 1) / size
        interval = stats.norm.interval(0.95, gain - loss, np.sqrt((gain + loss - (gain - loss) ** 2) / size))
        p_value = mcnemar([[0, gains], [losses, 0]], exact=True).pvalue
    else:
        padded = np.append(changes, [1, -1])
        interval = stats.norm.interval(0.95, padded.mean(), stats.sem(padded, ddof=0))
        p_value = stats.binomtest(gains, gains + losses).pvalue
    before, after = ([np.mean(scores(pair[side])) for pair in pairs] for side in (0, 1))
    return {
        "pairs": len(pairs),
        "difference": estimate(changes.mean(), *interval, lowest=-1),
        "scoreDifference": estimate(
            np.mean(after) - np.mean(before), *stats.ttest_rel(after, before).confidence_interval(), lowest=-1
        ),
        "pValue": p_value,
    }


def main() -> None:
    shapes = {
        "once each": (120, 1, 1.0, 0.0),
        "once each, some unscored": (40, 1, 1.0, 0.2),
        "few evals": (5, 3, 1.0, 0.0),
        "correlated repeats": (25, 4, 5.0, 0.0),
        "independent repeats": (25, 4, 0.01, 0.0),
        "ragged repeats": (20, 6, 1.0, 0.2),
    }
    lines = []
    for seed, (name, shape) in enumerate(shapes.items()):
        a, b = make_run(seed, *shape), make_run(seed + 100, *shape)
        case = {"name": name, "a": a, "b": b, "agent": summarise(a), "comparison": compare(a, b)}
        lines.append(json.dumps(case, separators=(",", ":")))
    Path(__file__).with_suffix(".json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
