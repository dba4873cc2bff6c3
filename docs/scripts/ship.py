"""Put a finished study into the package, without its predictions, as a shipped store."""

import argparse
import sys
from pathlib import Path

import league

from ensdist.store.files.location import SHIPPED_FOLDER
from ensdist.store.write.merging import pack
from ensdist.study.paper import PRESETS

STUDIES = {
    "paper-results": PRESETS["paper"],
    "uci-results": SHIPPED_FOLDER / "uci-results.toml",
    "tabular-results": league.STUDY,
}
MAX_BYTES = 10_000_000


def parts_of(study: Path, folder: Path) -> list[Path]:
    """List the parts that `league.py` has written, in the study's order, if all are up to date."""
    studies = league.studies_by_dataset(study)
    parts = {name: folder / f"{name}.zip" for name in studies}
    if lacking := [name for name in parts if not league.is_current(studies[name], parts[name])]:
        sys.exit(f"These parts are missing, stale or have failed trials: {', '.join(lacking)}.")
    return list(parts.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=STUDIES)
    parser.add_argument("stores", nargs="*", help="its stores; without any, the league's parts")
    args = parser.parse_args()
    if not args.stores and STUDIES[args.name] != league.STUDY:
        parser.error(f"name the store that {args.name} was run into")
    stores = args.stores or parts_of(league.STUDY, league.PARTS)
    shipped = SHIPPED_FOLDER / f"{args.name}.zip"
    pack(stores, shipped, predictions=False, study_file=STUDIES[args.name].read_text())
    if (size := shipped.stat().st_size) > MAX_BYTES:
        sys.exit(f"{shipped} has {size:,} bytes, which is too large to ship.")
    print(f"Wrote {shipped}, {size:,} bytes.")
    if not args.stores:
        print(f"Commit it, and delete {league.PARTS}.")


if __name__ == "__main__":
    main()
