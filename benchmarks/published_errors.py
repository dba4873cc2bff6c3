"""Our errors beside those that TabArena and OpenML-CTR23 published.

    python -m benchmarks.published_errors FOLDER OUT
    python -m benchmarks.published_errors FOLDER --store STORE

FOLDER holds `tabarena_lite_results_per_split.csv` and `ctr23_results.csv`, which
docs/published-errors.md says where to find.

The first form runs three methods on the regression datasets. The stores are kept in OUT, so a
second run only prints. Where a gap is large, the dataset is run again with the other benchmark's
settings. The second form fits nothing, and compares every method of a store that has a counterpart.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler

import ensdist
from ensdist.data import DatasetSpec, load
from ensdist.data.sources.catalog import CATALOG, NAMED_SETS
from ensdist.store import read_manifest

#: Our name for each dataset, and theirs. TabArena takes the logarithm of California's target.
TABARENA = {
    "bank-marketing": "bank-marketing",
    "coupon": "in_vehicle_coupon_recommendation",
    "credit-default": "credit_card_clients_default",
    "online-shoppers": "online_shoppers_intention",
    "polish-bankruptcy": "polish_companies_bankruptcy",
    "airfoil": "airfoil_self_noise",
    "california-log": "houses",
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
#: For each benchmark, the methods of a store and their nearest counterparts.
OF_STORE = {
    "TabArena": {
        f"{ours}{suffix}": f"{theirs} ({variant})"
        for ours, theirs in TABARENA_FAMILIES.items()
        for suffix, variant in TABARENA_VARIANTS.items()
    }
    | {"RF": "RF (default)"},
    "CTR23": {"XGB": "xgboost", "Linear": "cv_glmnet", "RF": "ranger"},
}
#: The same for `METHODS`, which this script runs itself.
OF_RUN = {
    "TabArena": {"RF": "RF (default)", "LGBM": "GBM (default)", "Linear": "LR (default)"},
    "CTR23": {"RF": "ranger", "LGBM": "xgboost", "Linear": "cv_glmnet"},
}
METHODS = ["RF", {"name": "LGBM", "method": "LGBM", "tune": {}}, "Linear"]
PROTOCOL = {"repeats": 1, "folds": 3, "trees": 100}
LARGE_GAP = 0.15


class QuantileRidge(RegressorMixin, BaseEstimator):
    """Ridge as TabArena runs it: skewed numeric features are first made normal by their ranks."""

    def fit(self, X, y):
        frame = pd.DataFrame(X)
        skewed = np.flatnonzero((frame.skew().abs() > 0.99) & (frame.nunique() > 2))
        to_normal = QuantileTransformer(n_quantiles=min(1000, len(y)), output_distribution="normal")
        scaling = make_column_transformer((to_normal, skewed), remainder=StandardScaler())
        self.model_ = make_pipeline(scaling, Ridge()).fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


class PenalisedRidge(RegressorMixin, BaseEstimator):
    """Ridge with a penalty of n / 10 times the target's largest correlation with a feature.

    That is the weakest penalty on glmnet's default path for ridge regression.
    """

    def fit(self, X, y):
        largest = pd.DataFrame(X).corrwith(pd.Series(y)).abs().max()
        self.model_ = make_pipeline(StandardScaler(), Ridge(len(y) * largest / 10)).fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


#: For each benchmark and each of our methods, the nearest that we can run to what it ran.
THEIR_WAY = {
    ("TabArena", "RF"): {"estimator": RandomForestRegressor(100)},
    ("TabArena", "LGBM"): {"method": "LGBM", "tune": {}},
    ("TabArena", "Linear"): {"estimator": QuantileRidge()},
    ("CTR23", "RF"): {
        "estimator": RandomForestRegressor(100, max_features="sqrt", min_samples_split=6)
    },
    ("CTR23", "LGBM"): {"method": "XGB"},
    ("CTR23", "Linear"): {"estimator": PenalisedRidge()},
}


def entry(name: str) -> dict:
    """A dataset as the two benchmarks use it: split row by row, without groups."""
    if name != "california-log":
        return {"name": name, "groups": False}
    california = load(DatasetSpec(name="california"))
    return {"name": name, "data": california.frame(), "y": np.log(california.y), "groups": False}


def errors(entries: list[dict], methods: list, store: Path, **protocol) -> pd.DataFrame:
    """The mean RMSE over the folds, with a row for each dataset and a column for each method."""
    study = ensdist.Study(entries, methods, protocol=PROTOCOL | protocol)
    cube = ensdist.run(study, store, workers=0)
    return ensdist.stats.select_scores(cube, metric="rmse").means


def published(folder: Path, counterparts: dict[str, dict[str, str]]) -> dict[str, pd.DataFrame]:
    """Each benchmark's errors, under our names for the datasets and the methods."""
    arena = pd.read_csv(folder / "tabarena_lite_results_per_split.csv").query("~imputed")
    arena = arena.pivot_table(values="metric_error", index="dataset", columns="method")
    ctr23 = pd.read_csv(folder / "ctr23_results.csv")
    ctr23 = ctr23.pivot_table(values="rmse", index="task_id", columns="learner_id")
    tables = {}
    for title, table, names in [("TabArena", arena, TABARENA), ("CTR23", ctr23, CTR23)]:
        methods = counterparts[title]
        values = table.loc[list(names.values()), list(methods.values())].to_numpy()
        tables[title] = pd.DataFrame(values, list(names), list(methods))
    return tables


def their_way(benchmark: str, name: str, method: str, out: Path) -> float:
    """The error with the benchmark's kind of model. CTR23 has 10 folds for up to 10,000 rows."""
    has_ten_folds = benchmark == "CTR23" and CATALOG[name].shape[0] <= 10_000
    found = errors(
        [entry(name)],
        [{"name": "Theirs", **THEIR_WAY[benchmark, method]}],
        out / f"{benchmark}-{name}-{method}.zarr",
        folds=10 if has_ten_folds else 3,
        candidates=6,
    )
    return found.to_numpy().item()


def figure(error: float) -> str:
    return f"{error:,.0f}" if error >= 100 else f"{error:#.3g}"


def beside(ours: float, theirs: float) -> str:
    return f"{figure(ours)} / {figure(theirs)} ({ours / theirs - 1:+.0%})"


def print_table(titles: list[str], rows: list[list[str]]) -> None:
    for cells in [titles, ["---"] * len(titles), *rows]:
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def print_errors(title: str, ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    rows = [
        [name, *(beside(ours.loc[name, method], error) for method, error in row.items())]
        for name, row in theirs.iterrows()
    ]
    print_table([title, *theirs.columns], rows)


def compare_store(folder: Path, store: str) -> None:
    """Print a table for each method with its variants, the median gaps, and the large gaps."""
    ours = ensdist.stats.select_scores(ensdist.open_cube(store), metric="error").means
    records, large, n_compared = read_manifest(store).datasets, [], 0
    for benchmark, everything in published(folder, OF_STORE).items():
        theirs = everything.loc[
            everything.index.isin(ours.index), everything.columns.isin(ours.columns)
        ]
        if theirs.empty:
            continue
        families = theirs.columns.str.partition(" ").get_level_values(0)
        for family in families.unique():
            print_errors(benchmark, ours, theirs.loc[:, families == family])
        gaps = ours.loc[theirs.index, theirs.columns] / theirs - 1
        medians = [[method, f"{gap:+.0%}"] for method, gap in gaps.median().items()]
        print_table([benchmark, "Median gap"], medians)
        n_compared += gaps.count().sum()
        for (name, method), gap in gaps.stack().items():
            if abs(gap) > LARGE_GAP:
                groups = (CATALOG[name].subject or "copies") if records[name].grouped else ""
                pair = beside(ours.loc[name, method], theirs.loc[name, method])
                large.append([benchmark, name, method, pair, groups])
    print(f"Of {n_compared} comparisons, {len(large)} differ by more than {LARGE_GAP:.0%}.\n")
    print_table(["Benchmark", "Dataset", "Method", "Ours / theirs", "Our groups"], large)


def run_and_compare(folder: Path, out: Path) -> None:
    names = sorted({*TABARENA, *CTR23}.difference(NAMED_SETS["large"]))
    ours = errors([entry(name) for name in names], METHODS, out / "row-by-row.zarr")
    large = []
    for benchmark, everything in published(folder, OF_RUN).items():
        theirs = everything.filter(names, axis=0)
        print_errors(benchmark, ours, theirs)
        for (name, method), error in theirs.stack().items():
            if abs(ours.loc[name, method] / error - 1) > LARGE_GAP:
                large.append((benchmark, name, method, error))

    rows = []
    for benchmark, name, method, error in large:
        again = their_way(benchmark, name, method, out)
        gap = f"{ours.loc[name, method] / error - 1:+.0%}"
        rows.append([benchmark, name, method, gap, beside(again, error)])
    print_table(["Benchmark", "Dataset", "Method", "Gap", "Run their way"], rows)

    grouped = [name for name in CTR23 if CATALOG[name].subject or CATALOG[name].has_copies]
    with_groups = errors([{"name": name} for name in grouped], ["RF"], out / "grouped.zarr")
    rows = [[name, beside(with_groups.loc[name, "RF"], ours.loc[name, "RF"])] for name in grouped]
    print_table(["Dataset", "RF with groups / row by row"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("out", nargs="?", type=Path)
    source.add_argument("--store")
    args = parser.parse_args()
    if args.store:
        compare_store(args.folder, args.store)
    else:
        run_and_compare(args.folder, args.out)
