"""Search spaces in words, and a table of what was chosen from them."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ensdist.analysis.wording import coverage
from ensdist.phrases import listing
from ensdist.present.tables.table import ResultTable, number
from ensdist.protocol.search.rules import Rule
from ensdist.store.schema.manifest import Manifest


def describe_space(tune: Mapping[str, Any] | list[Any]) -> str:
    """Describe a search space, given as the manifest holds it.

    >>> describe_space({"rate": {"low": 0.01, "high": 0.3, "log": True}, "loss": ["a", "b"]})
    'rate from 0.01 to 0.3 on a log scale, loss in {a, b}'
    """
    if isinstance(tune, list):
        return "; or ".join(describe_space(grid) or "the defaults" for grid in tune)
    return ", ".join(f"{name} {_domain(domain)}" for name, domain in tune.items())


def describe_rule(rule: Rule) -> str:
    """Describe how a method comes from other methods' fits, or from a file.

    >>> describe_rule(Rule(kind="best_of", members=("XGB", "RF")))
    'the best of XGB and RF by their inner scores, picked anew in each split'
    """
    members = listing(rule.members, most=len(rule.members) + 1)
    return {
        "default": f"{members} with its default hyperparameters",
        "ensembled": f"an ensemble of the configurations that {members} tried",
        "best_of": f"the best of {members} by their inner scores, picked anew in each split",
        "ensemble_of": f"an ensemble of the configurations that {members} tried",
        "predictions": "run elsewhere, and its predictions read from a file",
    }[rule.kind]


def tuned_table(tuned: pd.DataFrame, manifest: Manifest) -> ResultTable:
    """Show the winners of `tuned_values`: one a dataset from a holdout, and else one a fold."""
    datasets = tuned["dataset"].nunique()
    n = coverage(datasets, len(manifest.datasets) + len(manifest.unavailable))
    texts = tuned.assign(value=winner_texts(tuned))
    if tuned["fold"].isna().all():
        keyed = texts.set_index(["dataset", "method", "parameter"])["value"]
        cells = keyed.unstack(["method", "parameter"]).fillna(number(float("nan")))
        cells = cells.sort_index(axis=1).rename_axis("Dataset")
        caption = f"Chosen once for each dataset, on its holdout; {n}."
        return ResultTable("Tuned values", caption, tuned, cells)
    keys = ["method", "dataset", "parameter"]
    in_order = texts.sort_values(["repeat", "fold"])
    by_repeat = in_order.groupby([*keys, "repeat"], dropna=False)["value"].agg(", ".join)
    cells = by_repeat.groupby(keys).agg("; ".join).rename("chosen").reset_index()
    cells = cells.rename(columns=str.capitalize).set_index("Method")
    caption = f"The winner in each fold, with a semicolon between repeats; {n}."
    data = tuned[[*keys, *tuned.columns.drop(keys)]]
    return ResultTable("Tuned values", caption, data, cells, prose=True)


def winner_texts(tuned: pd.DataFrame) -> pd.Series:
    """Write each value of `tuned_values`, and mark those that are the method's default."""
    texts = tuned["value"].map(_value)
    return texts.mask(tuned["is_default"].astype(bool) & (texts != "default"), texts + " (default)")


def failed_candidates_table(failed: pd.DataFrame) -> ResultTable:
    """Show the result of `failed_candidates`."""
    columns = {
        "Method": failed["method"],
        "Dataset": failed["dataset"],
        "Failed": [f"{row.failed} of {row.tried}" for row in failed.itertuples()],
        "Most common error": failed["message"].str.slice(stop=300),
    }
    cells = pd.DataFrame(columns).set_index("Method")
    caption = "Each search chose among its other candidates."
    return ResultTable("Candidates that failed", caption, failed, cells, prose=True)


def choices_table(choices: pd.DataFrame, manifest: Manifest) -> ResultTable:
    """Sum up `read_choices`: how often each method chose each member, and with what weight."""
    split = ["method", "dataset", "repeat", "fold"]
    # An ensemble has a row for each of a member's candidates.
    weights = choices.groupby([*split, "member"], sort=False)["weight"].sum().reset_index()
    by_member = weights.assign(chosen=weights["weight"] > 0).groupby(
        ["method", "member"], sort=False
    )
    data = by_member[["chosen", "weight"]].sum().reset_index()
    data["splits"] = data["method"].map(choices.drop_duplicates(split)["method"].value_counts())
    data["weight"] /= data["splits"]
    data = data.sort_values(["method", "weight"], ascending=[True, False], ignore_index=True)
    columns = {
        "Method": data["method"],
        "Member": data["member"],
        "Splits": [f"{row.chosen} of {row.splits}" for row in data.itertuples()],
        "Mean weight": data["weight"].map("{:.0%}".format),
    }
    asked = len(manifest.datasets) + len(manifest.unavailable)
    caption = (
        "The splits in which each member was chosen, by its inner scores; "
        f"{coverage(choices['dataset'].nunique(), asked)}."
    )
    cells = pd.DataFrame(columns).set_index("Method")
    return ResultTable("Members chosen", caption, data, cells, prose=True)


def _domain(domain: Any) -> str:
    if isinstance(domain, list):
        return f"in {{{', '.join(map(_value, domain))}}}"
    if "distribution" in domain:
        return f"from {domain['distribution']}"
    scale = " on a log scale" if domain.get("log") else ""
    return f"from {domain['low']:g} to {domain['high']:g}{scale}"


def _value(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)
