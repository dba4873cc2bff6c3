"""What the searches of a study chose, and the signs that they searched badly."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeGuard

import pandas as pd

from ensdist import store
from ensdist.analysis.analysis import Analysis
from ensdist.phrases import count, listing
from ensdist.protocol.search.space import Range
from ensdist.store.read.last_run import has_trial
from ensdist.store.schema.manifest import MethodRecord
from ensdist.store.schema.notes import Search

#: A winner in the outer tenth of a range is at its end.
_MARGIN = 0.1
#: A pattern is reported if it holds in this many searches, and in this share of them.
_MIN_SEARCHES, _MIN_SHARE = 3, 0.6
#: The counts that the usual libraries need to be at least 2. Any other may be 1.
_AT_LEAST_TWO = ("num_leaves", "max_leaf_nodes", "min_samples_split", "max_bin", "max_bins")


def tuned_values(analysis: Analysis) -> pd.DataFrame:
    """List what tuning chose, as `read_tuned` does, for the selected datasets and methods.

    `is_default` is true where the winner left a parameter alone. `value` is then the estimator's
    default, or "default" if the store does not record it.
    """
    methods, rows = analysis.require_manifest().methods, []
    for method, by_dataset in _searches(analysis).items():
        record = methods[method]
        for dataset, searches in by_dataset.items():
            for search in (search for search in searches if search.best is not None):
                chosen = _winner(search)
                for name in _parameters(record):
                    value = chosen.get(name, record.defaults.get(name, "default"))
                    place = search.repeat, search.fold
                    rows.append((dataset, method, name, value, *place, name not in chosen))
    columns = ["dataset", "method", "parameter", "value", "repeat", "fold", "is_default"]
    frame = pd.DataFrame(rows, columns=columns, dtype=object)
    return frame.astype({"repeat": "Int64", "fold": "Int64", "is_default": bool})


def failed_candidates(analysis: Analysis) -> pd.DataFrame:
    """Count the candidates that `failed` and were `tried`, over the searches of each dataset.

    There is a row for each method and dataset with a failure. `message` is the most common cause.
    """
    rows = []
    for method, by_dataset in _searches(analysis).items():
        for dataset, searches in by_dataset.items():
            if causes := Counter(error for s in searches for error in s.errors.values()):
                tried = sum(len(search.scores) for search in searches)
                rows.append((method, dataset, causes.total(), tried, causes.most_common(1)[0][0]))
    return pd.DataFrame(rows, columns=["method", "dataset", "failed", "tried", "message"])


def raced_methods(analysis: Analysis) -> list[str]:
    """List the methods that gave up some candidate after its first inner split."""
    return [
        method
        for method, by_dataset in _searches(analysis).items()
        if any(search.given_up for own in by_dataset.values() for search in own)
    ]


def tuning_warnings(analysis: Analysis) -> list[str]:
    """Report failed candidates, candidates that made no difference, and ranges that do not fit."""
    warnings = [
        f"{part['failed'].sum()} of the {count(part['tried'].sum(), 'candidate')} of {method} on "
        f"{listing(part['dataset'], most=6)} failed and could not be chosen. The most common "
        f"error was: {part['message'][part['failed'].idxmax()].rstrip('.')}."
        for method, part in failed_candidates(analysis).groupby("method", sort=False)
    ]
    for method, by_dataset in _searches(analysis).items():
        if idle := [name for name, own in by_dataset.items() if all(map(_is_idle, own))]:
            warnings.append(
                f"On {listing(idle, most=6)}, all candidates of {method} gave the same "
                "predictions, so it was not really tuned. Check the names and values in `tune`."
            )
        searches = [
            search for name, own in by_dataset.items() if name not in idle for search in own
        ]
        winners = [_winner(search) for search in searches if search.best is not None]
        warnings += range_warnings(method, analysis.require_manifest().methods[method], winners)
    return warnings


def range_warnings(
    method: str, record: MethodRecord, winners: Sequence[Mapping[str, Any]]
) -> list[str]:
    """Say where the winners of a method's searches suggest another range for a parameter."""
    needed, warnings = max(_MIN_SEARCHES, _MIN_SHARE * len(winners)), []
    by_default = sum(not winner for winner in winners)
    outside = []
    for name, whole, margin in _ranges(record):
        default = record.defaults.get(name)
        if _is_number(default) and not whole.low <= default <= whole.high:
            outside.append(
                f"{name} = {default:g} lies outside the range searched, {whole.low:g} to "
                f"{whole.high:g}"
            )
        shares = [whole.share(winner[name]) for winner in winners if _is_number(winner.get(name))]
        ends = (
            ("lower", whole.low, sum(s <= margin for s in shares), _can_go_lower(name, whole)),
            ("upper", whole.high, sum(s >= 1 - margin for s in shares), _can_go_higher(whole)),
        )
        warnings += [
            f"In {times} of the {len(winners)} searches of {method}, the best {name} lay at the "
            f"{side} end of its range ({value:g}). A wider range may do better."
            for side, value, times, can_widen in ends
            if times >= needed and can_widen
        ]
    if outside and by_default >= _MIN_SHARE * len(winners) > 0:
        warnings.append(
            f"The defaults of {method} won {by_default} of its {len(winners)} searches. The "
            f"default {'; the default '.join(outside)}. Move the range to include it."
        )
    return warnings


def _can_go_lower(name: str, whole: Range) -> bool:
    """Whether a range stops short of the least value that its parameter can usefully take."""
    if whole.is_integer and whole.low >= 0:
        return whole.low > (2 if name.endswith(_AT_LEAST_TWO) else 1)
    # On a linear scale, an end that is next to 0 leaves nothing to gain.
    return whole.log or not 0 <= whole.low <= (whole.high - whole.low) / 100


def _can_go_higher(whole: Range) -> bool:
    """A range on a linear scale that ends at 1 is taken to be of a share, which cannot exceed 1."""
    return whole.log or whole.high != 1


def _ranges(record: MethodRecord) -> Iterator[tuple[str, Range, float]]:
    """Yield each numeric parameter with its whole range, and the margin that counts as an end."""
    for name in _parameters(record):
        domains = [grid[name] for grid in _grids(record) if name in grid]
        if all(isinstance(domain, list) for domain in domains):
            values = [value for domain in domains for value in domain]
            if all(map(_is_number, values)) and len(set(values)) > 2:
                low, high = min(values), max(values)
                # Values such as 0.001, 0.01 and 0.1 were chosen on a log scale.
                yield name, Range(low, high, log=0 < 50 * low <= high), 0.0
        elif all(isinstance(domain, dict) and "low" in domain for domain in domains):
            low, high = min(d["low"] for d in domains), max(d["high"] for d in domains)
            if (whole := Range(low, high, all(d["log"] for d in domains))).size > 2:
                yield name, whole, _MARGIN


def _searches(analysis: Analysis) -> dict[str, dict[str, list[Search]]]:
    """Read the searches of the tuned methods, by the shown names of their method and dataset."""
    datasets, methods = analysis.shown("dataset"), analysis.shown("method")
    found: dict[str, dict[str, list[Search]]] = defaultdict(lambda: defaultdict(list))
    origin = analysis.require_origin()
    manifest = origin.stored_manifest
    for dataset, searches in store.read_searches(origin.store).items():
        for search in searches:
            if dataset not in datasets or search.method not in methods:
                continue
            is_tuned = bool(manifest.methods[search.method].tune)
            if is_tuned and has_trial(manifest, dataset, search.method, search.repeat):
                found[methods[search.method]][datasets[dataset]].append(search)
    return found


def _winner(search: Search) -> dict[str, Any]:
    """Return the parameters that the winner set. The store writes "default" for the others."""
    return {name: value for name, value in search.params.items() if value != "default"}


def _grids(record: MethodRecord) -> list[dict[str, Any]]:
    return record.tune if isinstance(record.tune, list) else [record.tune]


def _parameters(record: MethodRecord) -> list[str]:
    return list(dict.fromkeys(name for grid in _grids(record) for name in grid))


def _is_idle(search: Search) -> bool:
    """Whether a search ended with several candidates that all gave the same predictions."""
    has_several = sum(map(bool, search.scores.values())) > 1
    return search.best is not None and bool(search.predictions) and has_several


def _is_number(value: Any) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)
