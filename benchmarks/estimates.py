"""How near the time that `plan` estimates before any fit is to the CPU time that a store took.

    python -m benchmarks.estimates STORE

It fits nothing. For each method it prints both totals, and the range of their ratio by dataset.
The fits that only budget curves need are left out, since a store does not time them.
"""

import sys

import pandas as pd

import ensdist
from ensdist.engine.plan.costs import Costs
from ensdist.stats import by_method
from ensdist.store import read_manifest


def times(store: str) -> pd.DataFrame:
    """The estimated and the measured seconds, for each dataset and each method that is fitted."""
    manifest, grid = read_manifest(store), by_method(ensdist.open_cube(store))
    seconds = grid["fit_seconds"] + grid["predict_seconds"] + grid["search_seconds"].fillna(0)
    costs, rows = Costs(manifest), {}
    for (dataset, method), trials in seconds.to_series().dropna().groupby(["dataset", "method"]):
        record = manifest.methods[method]
        if record.rule is None:
            has_holdout = manifest.datasets[dataset].splits.has_holdout
            searches = 1 if has_holdout else len(trials)
            estimate = costs.of_trials(dataset, method, len(trials))
            estimate += searches * costs.of_search(dataset, method, record.candidates)
            rows[dataset, method] = {"estimated": estimate, "measured": trials.sum()}
    return pd.DataFrame(rows).T.rename_axis(["dataset", "method"])


def main(store: str) -> None:
    found = times(store)
    table = found.groupby("method").sum()
    table.loc["all"] = found.sum()
    table["ratio"] = table["estimated"] / table["measured"]
    ratios = (found["estimated"] / found["measured"]).groupby("method")
    print(table.assign(lowest=ratios.min(), highest=ratios.max()).round(2).to_string(na_rep=""))


if __name__ == "__main__":
    main(sys.argv[1])
