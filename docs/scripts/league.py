"""Run the study of `tabular-results` one dataset at a time, the smallest first.

Each dataset gets a store of its own in FOLDER. Once it is finished, or stopped with Ctrl-C, it is
packed without its predictions as a part, which is small enough to commit. A later run, here or on
another machine, does only what the parts lack. `ship.py` joins the parts.
"""

import argparse
import logging
import tomllib
from pathlib import Path

import ensdist
from ensdist.data.expansion import published
from ensdist.data.sources.catalog import CATALOG
from ensdist.store.files.location import SHIPPED_FOLDER
from ensdist.store.write.merging import pack

log = logging.getLogger("ensdist")

STUDY = SHIPPED_FOLDER / "tabular-results.toml"
PARTS = Path(__file__).parent / "parts"


def studies_by_dataset(file: Path) -> dict[str, ensdist.Study]:
    """Split a study of named sets and catalog datasets into one study for each dataset."""
    table = tomllib.loads(file.read_text()) | {"name": file.stem}
    names = [str(spec.name) for entry in table.pop("datasets") for spec in published(entry)]
    return {name: ensdist.Study([name], **table) for name in names}


def is_current(study: ensdist.Study, part: Path) -> bool:
    """Whether a part has a result for every trial of the study, as the code is today."""
    if not part.exists():
        return False
    plan = ensdist.make_plan(study, part)
    return not (plan.to_run or plan.fits or plan.stale or plan.failed)


def size(dataset: str) -> int:
    """Rows times features, and times the classes if a booster grows a tree for each."""
    rows, features, classes = CATALOG[dataset].shape
    return rows * features * (classes if classes > 2 else 1)


def finish(study: ensdist.Study, store: Path, part: Path, workers: int | None) -> None:
    """Run what the store lacks, and pack it. A new store starts from the part, if there is one."""
    if part.exists() and not store.exists():
        ensdist.merge([part], store)
    try:
        ensdist.run(study, store, workers=workers, retry_failed=True, rerun_stale=True)
    except KeyboardInterrupt:
        pack([store], part, predictions=False)
        raise
    pack([store], part, predictions=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the stores are kept, with predictions")
    parser.add_argument("datasets", nargs="*", help="run only these")
    parser.add_argument("--study", type=Path, default=STUDY)
    parser.add_argument("--parts", type=Path, default=PARTS)
    parser.add_argument("--workers", type=int, help="as for `ensdist run`")
    args = parser.parse_intermixed_args()
    studies = studies_by_dataset(args.study)
    if unknown := set(args.datasets) - studies.keys():
        parser.error(f"the study has no dataset {min(unknown)}")
    for folder in (args.folder, args.parts):
        folder.mkdir(parents=True, exist_ok=True)
    for name in sorted(args.datasets or studies, key=size):
        study, store, part = studies[name], args.folder / f"{name}.zarr", args.parts / f"{name}.zip"
        if is_current(study, part):
            log.info("%s: its part is up to date.", name)
            continue
        log.info("%s: running into %s.", name, store)
        finish(study, store, part, args.workers)
        log.info("%s: packed into %s, %.0f kB.", name, part, part.stat().st_size / 1000)


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    log.setLevel(logging.INFO)
    main()
