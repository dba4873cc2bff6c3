"""Which fits a study's rules need beside its trials, and which of them the store already has."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from ensdist.engine.plan.plan import Pair
from ensdist.engine.plan.stored import Stored
from ensdist.models.methods.method import Method
from ensdist.protocol.search.rules import ensembled_methods, fitted_members, members_of
from ensdist.store import StoreLike
from ensdist.store.files.overlap import overlap
from ensdist.store.files.parts import Place
from ensdist.store.read.contents import Contents
from ensdist.store.read.snapshot import Snapshot, reading
from ensdist.store.schema.dependencies import differences, search_basis
from ensdist.store.schema.manifest import Manifest
from ensdist.store.schema.notes import Notes, Search
from ensdist.study import ResolvedStudy


@dataclass(frozen=True)
class StoredFits:
    """What a store has of one dataset that a run can build on."""

    notes: Notes = field(default_factory=Notes)
    #: By method, outer split and `Search.basis`: the candidates whose inner predictions are kept.
    kept: Mapping[tuple[str, Place, str], set[int]] = field(default_factory=dict)


@dataclass(frozen=True)
class PendingSearch:
    """A search that a run has to finish, or whose result it needs."""

    #: The search as far as it has come.
    search: Search
    #: The candidates whose inner fits have to be made, and those of them whose predictions to keep.
    candidates: Sequence[int]
    to_keep: Container[int]
    #: The candidates whose predictions the store has.
    kept: set[int]
    #: The splits whose trials wait for its winner.
    trials: Sequence[Place]
    #: The splits whose budget curves are incomplete, each with the leaders that are fitted there.
    curves: Mapping[Place, set[int]]

    def most_leader_fits(self, method: Method) -> int:
        """Bound the outer fits that the curves need. Which candidates lead may not be known yet."""
        search = self.search
        known = {p for p in search.leaders.values() if p is not None and p != search.best}
        unknown = {frozenset(each) for b, each in method.budgets.items() if b not in search.leaders}
        unknown.discard(frozenset(method.points))  # its leader is the winner
        return sum(len(known - fitted) + len(unknown) for fitted in self.curves.values())


def read_stored_fits(
    store: StoreLike, stored: Stored, manifest: Manifest, study: ResolvedStudy
) -> dict[str, StoredFits]:
    """Read each dataset's notes and kept fits, without those that the study makes stale."""
    old, methods = stored.manifest, study.methods.values()
    if old is None or not any(method.points or members_of(method) for method in methods):
        return {}
    has_ensembles = bool(ensembled_methods(study.methods))

    def of_dataset(dataset: Contents) -> StoredFits:
        stale = [method for method in old.methods if stored.pairs[dataset.name, method].change]
        notes = dataset.notes().without_trials(stale)
        unsure = set(stored.edited)
        if old.datasets[dataset.name].may_mistake_levels:
            unsure.update(stale)
        notes.searches = [each for each in notes.searches if each.method not in unsure]
        kept = defaultdict(set)
        for kind, method, place, candidate in dataset.kept_fits if has_ensembles else ():
            if kind == "inner" and method not in unsure:
                basis = dataset.kept_fits[kind, method, place, candidate].basis
                kept[method, place, basis].add(candidate)
        return StoredFits(notes, dict(kept))

    def read(snapshot: Snapshot) -> dict[str, StoredFits]:
        shared = [name for name in study.methods_on if name in old.datasets]
        names = [name for name in shared if not differences(old, manifest, name)]
        found = overlap(partial(of_dataset, Contents(snapshot, name)) for name in names)
        return dict(zip(names, found, strict=True))

    return reading(store, read)


class MissingFits:
    """Works out the searches that one dataset needs, given the trials that are to run."""

    def __init__(
        self,
        study: ResolvedStudy,
        manifest: Manifest,
        dataset: str,
        stored: StoredFits,
        trials: Mapping[Pair, Sequence[Place]],
        *,
        retry_failed: bool,
    ) -> None:
        self._study, self._manifest, self._dataset, self._stored = study, manifest, dataset, stored
        self._names = study.methods_on[dataset]
        self._to_run = {name: set(trials.get((dataset, name), ())) for name in self._names}
        self._earlier = {search.key: search for search in stored.notes.searches}
        self._ensembled = ensembled_methods(study.methods)
        #: The reasons of the failed trials that are not run again.
        self._failed = {
            (failure.method, place): failure.reason
            for failure in stored.notes.failures
            if (place := (failure.repeat, failure.fold)) not in self._to_run.get(failure.method, ())
        }
        self._leaders: dict[tuple[str, Place], set[int]] = defaultdict(set)
        for fit in stored.notes.leaders:
            if fit.scores or not retry_failed:
                self._leaders[fit.method, fit.place].add(fit.candidate)
        #: By member, the splits where a choice waits for its scores, and for its predictions too.
        self._chosen: dict[str, set[Place]] = defaultdict(set)
        self._mixed: dict[str, set[Place]] = defaultdict(set)
        for name in self._names:
            rule = study.methods[name].rule
            for member in fitted_members(study.methods, name):
                self._chosen[member] |= self._to_run[name]
                if rule and rule.is_ensemble:
                    self._mixed[member] |= self._to_run[name]

    def searches(self) -> Iterator[PendingSearch]:
        """A method has one search on a holdout, and otherwise one in each outer split."""
        splits = self._study.split_records[self._dataset]
        places = [
            (repeat, fold)
            for repeat, identities in enumerate(splits.identities)
            for fold, identity in enumerate(identities)
            if identity >= 0
        ]
        served: dict[tuple[int | None, int | None], list[Place]]
        served = {(None, None): places} if splits.has_holdout else {at: [at] for at in places}
        for method in (self._study.methods[name] for name in self._names):
            if not method.points and not self._chosen[method.name]:
                continue
            basis = search_basis(self._manifest, self._dataset, method.name)
            for (repeat, fold), own in served.items():
                empty = Search(method=method.name, repeat=repeat, fold=fold, basis=basis)
                if pending := self._pending(method, self._resumed(empty, own), own):
                    yield pending

    def _resumed(self, empty: Search, places: Sequence[Place]) -> Search:
        search = self._earlier.get(empty.key)
        if search is None or search.basis != empty.basis:
            return empty
        if search.best is not None or all((search.method, at) in self._failed for at in places):
            return search
        # Until there is a winner, a candidate that failed gets another chance.
        scores = {position: score for position, score in search.scores.items() if score is not None}
        return search.without_winner().model_copy(update={"scores": scores, "errors": {}})

    def _pending(
        self, method: Method, search: Search, places: Sequence[Place]
    ) -> PendingSearch | None:
        name = method.name
        trials = [place for place in places if method.points and place in self._to_run[name]]
        curves = {
            place: self._leaders[name, place]
            for place in places
            if (name, place) not in self._failed
            and search.lacks_point(method.budgets, self._leaders[name, place])
        }
        is_chosen = not self._chosen[name].isdisjoint(places)
        if not (trials or curves or is_chosen):
            return None

        wanted = method.candidates if is_chosen or search.best is None else []
        for budget, points in method.budgets.items() if curves else ():
            if budget not in search.leaders:
                wanted += points
        candidates = [p for p in dict.fromkeys(wanted) if p not in search.scores]
        # There is no choice with a holdout, so a search whose fits are kept serves one split.
        kept = self._stored.kept.get((name, places[0], search.basis), set())
        if places[0] in self._mixed[name]:
            candidates += [p for p in method.candidates if search.scores.get(p) and p not in kept]
        if all(self._failed.get((name, place)) == "stopped" for place in places):
            candidates = []
        to_keep = set(method.candidates) if name in self._ensembled else set()
        return PendingSearch(search, candidates, to_keep, set(kept), trials, curves)
