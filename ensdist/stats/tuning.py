"""What the searches of a study chose, and the signs that they searched badly."""

from collections import defaultdict

import pandas as pd

from ensdist import store
from ensdist.phrases import listing
from ensdist.search import edges
from ensdist.stats.analysis import Analysis
from ensdist.store.notes import Search


def tuned_values(analysis: Analysis) -> pd.DataFrame:
    """`read_tuned` of the selected datasets and methods, under the names that are shown."""
    tuned = store.read_tuned(analysis.require_origin().store)
    shown = {dim: tuned[dim].map(analysis.shown(dim)) for dim in ("dataset", "method")}
    return tuned.assign(**shown).dropna(subset=list(shown)).reset_index(drop=True)


def tuning_warnings(analysis: Analysis) -> list[str]:
    """Winners that keep lying at the edge of a range, and candidates that made no difference."""
    origin = analysis.require_origin()
    datasets, methods = analysis.shown("dataset"), analysis.shown("method")
    finished: dict[str, dict[str, list[Search]]] = defaultdict(lambda: defaultdict(list))
    for dataset, searches in store.read_searches(origin.store).items():
        for search in searches:
            if dataset in datasets and search.method in methods and search.best is not None:
                finished[methods[search.method]][datasets[dataset]].append(search)

    warnings = []
    for method, by_dataset in finished.items():
        if idle := [name for name, own in by_dataset.items() if all(map(_is_idle, own))]:
            warnings.append(
                f"On {listing(idle, most=6)}, all candidates of {method} gave the same "
                "predictions, so it was not really tuned. Check the names and values in `tune`."
            )
        winners = [s.params for name, own in by_dataset.items() if name not in idle for s in own]
        found = edges(origin.manifest.methods[method].tune, winners)
        warnings += [edge.sentence(method) for edge in found]
    return warnings


def _is_idle(search: Search) -> bool:
    return bool(search.predictions) and sum(map(bool, search.scores.values())) > 1
