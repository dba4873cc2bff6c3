"""The errors of `tabular-results` beside those that TabArena and OpenML-CTR23 published.

    python -m benchmarks.published_errors FOLDER [--trace OUT]

FOLDER holds `tabarena_lite_results_per_split.csv` and `ctr23_results.csv`, which
docs/published-errors.md says where to find.

With `--trace`, a dataset with a large gap is run again with the benchmark's data and splits, and
then with the benchmark's kind of model. The stores are kept in OUT, so a second run only prints.
"""

import argparse
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd

import ensdist
from benchmarks.published_models import MODELS
from ensdist.data import DatasetSpec, load
from ensdist.data.sources.catalog import CATALOG
from ensdist.store import read_manifest
from ensdist.store.files.location import SHIPPED_FOLDER

#: Our name for each dataset, and theirs.
TABARENA = {
    "bank-marketing": "bank-marketing",
    "coupon": "in_vehicle_coupon_recommendation",
    "credit-default": "credit_card_clients_default",
    "online-shoppers": "online_shoppers_intention",
    "polish-bankruptcy": "polish_companies_bankruptcy",
    "airfoil": "airfoil_self_noise",
    "california": "houses",
    "concrete": "concrete_compressive_strength",
    "diamonds": "diamonds",
    "insurance": "healthcare_insurance_expenses",
    "protein": "physiochemical_protein",
    "qsar-fish": "QSAR_fish_toxicity",
}
CTR23 = {
    "abalone": "abalone",
    "airfoil": "airfoil_self_noise",
    "california": "california_housing",
    "concrete": "concrete_compressive_strength",
    "cpu-act": "cpu_activity",
    "diamonds": "diamonds",
    "energy": "energy_efficiency",
    "forest-fires": "forest_fires",
    "protein": "physiochemical_protein",
    "qsar-fish": "QSAR_fish_toxicity",
    "student-por": "student_performance_por",
    "wine-red": "red_wine",
    "wine-white": "white_wine",
}
TABARENA_FAMILIES = {
    "XGB": "XGB",
    "LGBM": "GBM",
    "CatBoost": "CAT",
    "MLP": "NN_TORCH",
    "kNN": "KNN",
    "Linear": "LR",
}
TABARENA_VARIANTS = {" (default)": "default", "": "tuned", " (ensembled)": "tuned + ensemble"}
#: For each benchmark, our methods and their nearest counterparts.
COUNTERPARTS = {
    "TabArena": {
        f"{ours}{suffix}": f"{theirs} ({variant})"
        for ours, theirs in TABARENA_FAMILIES.items()
        for suffix, variant in TABARENA_VARIANTS.items()
    }
    | {"RF": "RF (default)"},
    "CTR23": {"XGB": "xgboost", "Linear": "cv_glmnet", "RF": "ranger"},
}
PROTOCOL = tomllib.loads((SHIPPED_FOLDER / "tabular-results.toml").read_text())["protocol"]
LARGE_GAP = 0.15
#: TabArena takes the logarithm of this target, so only another run can be compared with it.
LOGARITHMIC = ("TabArena", "california")
#: A larger table is run again without tuning, to save time.
MAX_ROWS_TO_TUNE = 2000
#: The gaps that a difference between the models may explain, each with a model that tests it.
SUSPECTS = [
    ("TabArena", "airfoil", "RF", "forest with all features"),
    ("TabArena", "concrete", "Linear (default)", "ridge, normalised"),
    ("TabArena", "concrete", "kNN", "5 neighbours, normalised"),
    ("TabArena", "airfoil", "MLP (default)", "four layers, normalised"),
    ("TabArena", "concrete", "MLP (default)", "four layers, normalised"),
    ("TabArena", "protein", "MLP (default)", "four layers"),
    ("TabArena", "diamonds", "Linear (default)", "ridge, normalised"),
    ("CTR23", "diamonds", "Linear", "ridge with glmnet's penalty"),
    ("TabArena", "credit-default", "kNN (default)", "20 neighbours, weighted"),
    ("TabArena", "online-shoppers", "kNN (default)", "20 neighbours, weighted"),
    ("TabArena", "online-shoppers", "kNN", "100 neighbours, normalised, no categories"),
    ("TabArena", "online-shoppers", "Linear (ensembled)", "logistic, normalised"),
    ("TabArena", "online-shoppers", "MLP (default)", "network, normalised"),
    ("TabArena", "polish-bankruptcy", "kNN (default)", "20 neighbours, weighted"),
    ("TabArena", "polish-bankruptcy", "Linear (default)", "logistic, normalised"),
    ("TabArena", "polish-bankruptcy", "MLP (default)", "network, normalised"),
    ("TabArena", "polish-bankruptcy", "MLP", "network, normalised, missing cells marked"),
]


def published(folder: Path) -> pd.DataFrame:
    """The published errors, by benchmark and by our names for the datasets and the methods.

    TabArena also gives its `validation` error, from cross-validation within its training rows.
    """
    arena = pd.read_csv(folder / "tabarena_lite_results_per_split.csv").query("~imputed")
    arena = arena.set_index(["dataset", "method"])
    arena = arena.rename(columns={"metric_error": "theirs", "metric_error_val": "validation"})
    ctr23 = pd.read_csv(folder / "ctr23_results.csv").set_index(["task_id", "learner_id"])
    ctr23 = ctr23.rename(columns={"rmse": "theirs"}).assign(validation=np.nan)
    rows = {
        (benchmark, name, method): table.loc[(their_name, their_method), ["theirs", "validation"]]
        for benchmark, table, names in [("TabArena", arena, TABARENA), ("CTR23", ctr23, CTR23)]
        for name, their_name in names.items()
        for method, their_method in COUNTERPARTS[benchmark].items()
    }
    index = pd.MultiIndex.from_tuples(rows, names=["benchmark", "dataset", "method"])
    return pd.DataFrame(list(rows.values()), index, dtype=float)


def errors(store: Path | str) -> pd.DataFrame:
    """The mean error over the folds, with a row for each dataset and a column for each method."""
    return ensdist.stats.select_scores(ensdist.open_cube(store), metric="error").means


def their_data(benchmark: str, name: str) -> dict:
    """A dataset as a benchmark uses it. Both split row by row, without groups."""
    entry = {"name": name, "groups": False}
    if (benchmark, name) == LOGARITHMIC:
        data = load(DatasetSpec(name=name))
        entry |= {"name": "california-log", "data": data.frame(), "y": np.log(data.y)}
    return entry


def run_their_way(
    benchmark: str, name: str, methods: list, variants: list[str], store: Path
) -> pd.Series:
    """Each method's error on a benchmark's data, with as many folds as the benchmark has."""
    has_ten_folds = benchmark == "CTR23" and CATALOG[name].shape[0] <= 10_000
    protocol = PROTOCOL | {"folds": 10 if has_ten_folds else 3, "variants": variants, "budgets": []}
    study = ensdist.Study([their_data(benchmark, name)], methods, protocol=protocol)
    ensdist.run(study, store, workers=0, rerun_stale=True)
    return errors(store).iloc[0]


def methods_to_repeat(benchmark: str, name: str) -> tuple[list, list[str]]:
    """The methods to run again on a dataset, and the variants to make of those that are tuned."""
    if benchmark == "CTR23":
        return list(COUNTERPARTS[benchmark]), []
    if CATALOG[name].shape[0] <= MAX_ROWS_TO_TUNE:
        return [*TABARENA_FAMILIES, "RF"], PROTOCOL["variants"]
    untuned = [
        {"name": f"{each} (default)", "method": each, "tune": {}} for each in TABARENA_FAMILIES
    ]
    return [*untuned, "RF"], []


def is_large(table: pd.DataFrame) -> pd.Series:
    return (table.ours / table.theirs - 1).abs() > LARGE_GAP


def figure(error: float) -> str:
    return f"{error:,.0f}" if error >= 100 else f"{error:#.3g}"


def beside(ours: float, theirs: float) -> str:
    return f"{figure(ours)} / {figure(theirs)} ({ours / theirs - 1:+.0%})"


def print_table(titles: list[str], rows: list[list[str]]) -> None:
    for cells in [titles, ["---"] * len(titles), *rows]:
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def print_errors(table: pd.DataFrame) -> None:
    """Print a table for each benchmark and variant, and then the large gaps."""
    cells = pd.Series(map(beside, table.ours, table.theirs), table.index)
    variants = table.index.get_level_values("method").str.partition(" ").get_level_values(2)
    for (benchmark, _), part in cells.groupby(["benchmark", variants], sort=False):
        names, methods = part.index.unique("dataset"), part.index.unique("method")
        wide = part[benchmark].unstack().loc[names, methods].fillna("")
        print_table([benchmark, *wide.columns], wide.reset_index().to_numpy().tolist())
    large = table[is_large(table)]
    print(f"Of {len(table)} comparisons, {len(large)} differ by more than {LARGE_GAP:.0%}.\n")
    rows = [
        [*key, cells[key], "" if np.isnan(row.validation) else beside(row.ours, row.validation)]
        for key, row in large.iterrows()
    ]
    print_table(
        ["Benchmark", "Dataset", "Method", "Ours / theirs", "Ours / their validation"], rows
    )


def with_errors(theirs: pd.DataFrame, ours: dict[tuple[str, str], pd.Series]) -> pd.DataFrame:
    """Add our errors, which are by benchmark and dataset, and keep the rows that have both."""
    found = pd.concat(ours, names=theirs.index.names)
    return theirs.assign(ours=found.reindex(theirs.index)).dropna(subset="ours")


def trace(theirs: pd.DataFrame, league: pd.DataFrame, store: str, out: Path) -> None:
    records = read_manifest(store).datasets
    with_gaps = league[is_large(league)].index.droplevel("method").unique()
    differing = [pair for pair in with_gaps if records[pair[1]].grouped]
    again = {
        (benchmark, name): run_their_way(
            benchmark, name, *methods_to_repeat(benchmark, name), out / f"{benchmark}-{name}.zarr"
        )
        for benchmark, name in [*differing, LOGARITHMIC]
    }
    print("With their data and splits:\n")
    print_errors(with_errors(theirs, again))

    rows = []
    for benchmark, name, method, model in SUSPECTS:
        entry = {"name": "Theirs", **MODELS[model]}
        error = run_their_way(benchmark, name, [entry], [], out / f"{name}, {model}.zarr").item()
        rows.append([name, method, model, beside(error, theirs.theirs[benchmark, name, method])])
    print_table(["Dataset", "Method", "Model", "This model / theirs"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--store", default="tabular-results", help="another run of its study")
    parser.add_argument("--trace", type=Path, metavar="OUT")
    args = parser.parse_args()
    theirs, ours = published(args.folder), errors(args.store)
    shared = theirs.index.droplevel("method").unique().drop([LOGARITHMIC])
    league = with_errors(
        theirs, {pair: ours.loc[pair[1]] for pair in shared if pair[1] in ours.index}
    )
    print_errors(league)
    if args.trace:
        args.trace.mkdir(parents=True, exist_ok=True)
        trace(theirs, league, args.store, args.trace)


if __name__ == "__main__":
    main()
