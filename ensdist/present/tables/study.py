"""Tables of what a study was: its data, methods, failures and software."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import pandas as pd

from ensdist.analysis.caveats.flaws import positive_classes
from ensdist.analysis.wording import OUTPUTS, coverage
from ensdist.phrases import count
from ensdist.present.tables.table import ResultTable, heading, number
from ensdist.present.tables.tuning import describe_rule, describe_space
from ensdist.store.schema.manifest import Failure, Manifest, MethodRecord


def datasets_table(manifest: Manifest) -> ResultTable:
    """The paper's Table 1. A column that no dataset has a value for is left out."""
    positive = positive_classes(manifest)
    rows = {
        name: {
            "rows": facts.rows,
            "groups": facts.groups or None,
            "features": facts.features,
            "encoded": facts.width,
            "classes": len(facts.classes) or None,
            "smallest_class": min(facts.classes.values(), default=None),
            "missing_cells": facts.missing,
            "events": facts.classes[positive[name]] if name in positive else None,
        }
        for name, facts in manifest.datasets.items()
    }
    data = pd.DataFrame.from_dict(rows, "index").dropna(axis=1, how="all").astype("Int64")
    cells = data.astype(object).map(number, spec=",")
    caption = f"{_coverage(manifest)}. Encoded is the number of features after one-hot encoding."
    words: dict[str, Sequence[str]] = {}
    if positive:
        words["positive_class"] = [positive.get(name, "") for name in data.index]
        caption += " Events are the rows of the positive class."
    if len(set(tasks := [facts.task for facts in manifest.datasets.values()])) > 1:
        words["task"] = tasks
    data, cells = (each.assign(**words).rename_axis("dataset") for each in (data, cells))
    return _plain("Datasets", caption, data, cells, prose=False)


def checksums_table(manifest: Manifest) -> ResultTable:
    rows = [
        (name, file, checksum)
        for name, facts in manifest.datasets.items()
        for file, checksum in (facts.checksums or {"values as read": facts.fingerprint}).items()
    ]
    data = pd.DataFrame(rows, columns=["dataset", "file", "checksum"]).set_index("dataset")
    return _plain("Data checksums", f"The files that were read; {_coverage(manifest)}.", data)


def citations_table(manifest: Manifest) -> ResultTable:
    rows = {name: (facts.source, facts.citation) for name, facts in manifest.datasets.items()}
    data = pd.DataFrame.from_dict(rows, "index", columns=["source", "citation"])
    caption = f"Where the data came from, and whom to cite; {_coverage(manifest)}."
    return _plain("Data sources", caption, data.rename_axis("dataset"))


def methods_table(manifest: Manifest, methods: Sequence[str]) -> ResultTable:
    """Describe each method in a few sentences. CSV has a column for each part."""
    records = {name: manifest.methods[name] for name in methods if name in manifest.methods}
    has_classes = any(record.classes for record in manifest.datasets.values())
    rows = {name: _settings(record, has_classes) for name, record in records.items()}
    data = pd.DataFrame.from_dict(rows, "index").rename_axis("method")
    cells = data.apply(_description, axis=1).to_frame("description")
    return _plain("Methods", "Parameters that are not listed have their defaults.", data, cells)


def _settings(record: MethodRecord, has_classes: bool) -> dict[str, str]:
    is_fitted = record.rule is None or record.rule.kind == "default"
    return {
        "origin": describe_rule(record.rule) if record.rule else record.origin,
        "parameters": ", ".join(f"{key}={value!r}" for key, value in record.params.items()),
        "tuned": describe_space(record.tune),
        "candidates": str(record.candidates or ""),
        "probabilities": OUTPUTS[record.output] if is_fitted and has_classes else "",
    }


def _description(row: pd.Series) -> str:
    parts = [row["origin"]]
    if row["parameters"]:
        parts[0] += f" with {row['parameters']}"
    if row["tuned"]:
        budget = count(int(row["candidates"]), "candidate") if row["candidates"] else "every point"
        parts.append(f"Tuned over {budget} of {row['tuned']}")
    if row["probabilities"] not in ("", OUTPUTS["predict_proba"]):
        parts.append(f"Its probabilities are {row['probabilities']}")
    return ". ".join(parts)


def reused_table(manifest: Manifest) -> ResultTable:
    """The methods whose results were copied from another study, by study and budget."""
    methods = defaultdict(list)
    for name, record in manifest.methods.items():
        if reuse := record.reused:
            versions = ", ".join(f"{library} {at}" for library, at in reuse.versions.items())
            methods[reuse.study, record.candidates, reuse.machine, versions].append(name)
    rows = [
        (study, ", ".join(names), str(budget or "not tuned"), machine, versions)
        for (study, budget, machine, versions), names in methods.items()
    ]
    data = pd.DataFrame(rows, columns=["study", "methods", "candidates", "machine", "versions"])
    caption = f"These methods were not run again: they have the same splits; {_coverage(manifest)}."
    return _plain("Reused results", caption, data.set_index("study"))


def failures_table(failures: Sequence[Failure]) -> ResultTable:
    frame = pd.DataFrame([failure.model_dump() for failure in failures])
    data = frame.groupby(["method", "dataset", "reason"], sort=False).agg(
        trials=("message", "size"), message=("message", "first")
    )
    data = data.reset_index(["dataset", "reason"])
    cells = data.assign(message=data["message"].str.slice(stop=300))
    caption = "Each row quotes its first error. `ensdist status` lists them all."
    return _plain("Failed trials", caption, data, cells)


def versions_table(run: Mapping[str, str], report: Mapping[str, str]) -> ResultTable:
    columns = {"run": dict(run), "report": dict(report)} if run else {"report": dict(report)}
    data = pd.DataFrame(columns).fillna("").rename_axis("library")
    return _plain("Software", "The versions that made the scores and this report.", data)


def _plain(
    title: str,
    caption: str,
    data: pd.DataFrame,
    cells: pd.DataFrame | None = None,
    prose: bool = True,
) -> ResultTable:
    cells = (data if cells is None else cells).rename(columns=heading)
    return ResultTable(
        title, caption, data, cells.rename_axis(heading(data.index.name)), prose=prose
    )


def _coverage(manifest: Manifest) -> str:
    return coverage(len(manifest.datasets), len(manifest.datasets) + len(manifest.unavailable))
