"""A tuned study on two workers, against the scikit-learn script that it replaces.

    python -m benchmarks.tuned [--boosters LGBM XGB CatBoost] [--rows 3000] [--folds 5]

Both compare RF, LogReg, kNN and one booster on the breast cancer table and on a generated one.
They use the same outer splits, and try the same 20 candidates on 3 inner folds. The script is a
search inside `cross_validate(n_jobs=2)`. Its boosters run for their libraries' default number of
rounds, and ours stop early. Both are timed as whole commands, start-up included.
"""

import argparse
import pickle
import tempfile
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_breast_cancer, make_classification

import ensdist
from benchmarks.commands import time_command
from ensdist.study import read_study, resolve_study

STUDY = """
datasets = [{{ path = "small.csv", target = "y" }}, {{ path = "large.csv", target = "y" }}]
methods = ["RF", "LogReg", "kNN", "{booster}"]

[protocol]
repeats = 1
folds = {folds}
candidates = 20
tune_metric = "auc"
"""
SCRIPT = """
import pickle
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
{import_booster}

with open("plan.pickle", "rb") as file:
    candidates, folds = pickle.load(file)

def search(name, *steps):
    pipeline = Pipeline(list(zip(["scaler", "model"][-len(steps):], steps)))
    grids = [{{f"model__{{k}}": [v] for k, v in point.items()}} for point in candidates[name]]
    return GridSearchCV(pipeline, grids, scoring="roc_auc", cv=3)

methods = {{
    "RF": RandomForestClassifier(200, random_state=0),
    "LogReg": search("LogReg", StandardScaler(), LogisticRegression(max_iter=1000)),
    "kNN": search("kNN", StandardScaler(), KNeighborsClassifier()),
    "{booster}": search("{booster}", {make_booster}),
}}
results = {{}}
for dataset, fold in folds.items():
    X = pd.read_csv(f"{{dataset}}.csv")
    y = X.pop("y").to_numpy()
    for name, method in methods.items():
        cv = PredefinedSplit(fold)
        found = cross_validate(method, X.to_numpy(), y, scoring="roc_auc", cv=cv, n_jobs=2)
        results[dataset, name] = found["test_score"].mean(), found["fit_time"].sum()
pd.DataFrame(results, index=["script AUC", "script seconds"]).T.to_pickle("script.pickle")
"""
BOOSTERS = {
    "LGBM": ("lightgbm", "LGBMClassifier", "n_jobs=1, subsample_freq=1, verbose=-1"),
    "XGB": ("xgboost", "XGBClassifier", "n_jobs=1"),
    "CatBoost": ("catboost", "CatBoostClassifier", "thread_count=1, silent=True"),
}


def write_tables(folder: Path, rows: int) -> None:
    generated = make_classification(rows, 20, n_informative=10, flip_y=0.05, random_state=0)
    for name, (X, y) in {"small": load_breast_cancer(return_X_y=True), "large": generated}.items():
        pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(folder / f"{name}.csv", index=False)


def write_script(folder: Path, booster: str, store: Path) -> None:
    """Write the script, and give it the study's candidates and splits."""
    methods = resolve_study(read_study(folder / "study.toml")).methods
    candidates = {name: list(method.points.values()) for name, method in methods.items()}
    folds = {
        name: ensdist.open_predictions(store, name).fold.values[0] for name in ("small", "large")
    }
    (folder / "plan.pickle").write_bytes(pickle.dumps((candidates, folds)))
    module, kind, options = BOOSTERS[booster]
    blanks = {
        "import_booster": f"from {module} import {kind}",
        "make_booster": f"{kind}({options})",
    }
    (folder / "script.py").write_text(SCRIPT.format(booster=booster, **blanks))


def compare(folder: Path, booster: str, folds: int) -> None:
    store = folder / f"{booster}.zarr"
    (folder / "study.toml").write_text(STUDY.format(booster=booster, folds=folds))
    ours = time_command(folder, "-m", "ensdist", "run", "--workers", "2", "--store", store)
    write_script(folder, booster, store)
    theirs = time_command(folder, "script.py")

    cube = ensdist.open_cube(store)
    cube["seconds"] = cube.fit_seconds + cube.search_seconds.fillna(0)
    trials = cube[["auc", "seconds"]].to_dataframe().dropna().groupby(["dataset", "algorithm"])
    table = pd.read_pickle(folder / "script.pickle")
    table["our AUC"], table["our seconds"] = trials.auc.mean(), trials.seconds.sum()
    print(f"\nWith {booster}:\n{table.round(4)}")
    print(f"Mean AUC: script {table['script AUC'].mean():.4f}, ours {table['our AUC'].mean():.4f}")
    for clock, script, study in zip(("Wall", "CPU"), theirs, ours, strict=True):
        print(f"{clock} seconds: script {script:.1f}, ours {study:.1f}, ratio {script / study:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--boosters", nargs="+", choices=BOOSTERS, default=["LGBM", "XGB"])
    parser.add_argument("--rows", type=int, default=3000, help="of the generated table")
    parser.add_argument("--folds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        write_tables(Path(name), args.rows)
        for each in args.boosters:
            compare(Path(name), each, args.folds)
