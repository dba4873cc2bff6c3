"""The commands that take results out of the terminal: `report`, `explore` and `export`."""

import io
import os
import threading
import webbrowser
from pathlib import Path
from typing import Any

import click

from ensdist.cli.analysis_options import analysis_options, choice_options
from ensdist.errors import InputError


@click.command()
@click.argument("source")
@click.option("--out", required=True, metavar="DIR", help="The folder to write into.")
@analysis_options
@click.option(
    "--rope",
    type=float,
    help="The largest difference that does not matter, for the Bayesian tests.  [default: 0.01]",
)
@click.option(
    "--aim",
    metavar="METRIC|SENSITIVITY",
    help="On one dataset, what to choose the decision threshold for, such as f1 or 0.95.",
)
@click.option(
    "--all-sections",
    is_flag=True,
    help="Add kappa-error, ET against DT, dominance and 1-RMS, which the paper's studies have.",
)
@click.option(
    "--captions/--no-captions",
    default=True,
    help="Whether the figures' files hold their titles and captions.  [default: captions]",
)
def report(source: str, out: str, **options: Any) -> None:
    """Write index.html, with LaTeX and CSV tables and PDF and PNG figures.

    SOURCE is a store, or a table of scores. --metric and --calibration choose what the findings
    lead with. An earlier report in DIR is replaced; other files there are never touched.
    """
    from ensdist.present.report import write_report

    click.echo(f"Report: {write_report(source, out, **options)}")


@click.command()
@click.argument("store")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The port; 0 takes a free one.  [default: 5006, or a free one if that is taken]",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. On any but loopback, the page asks for a token.",
)
@click.option(
    "--allow-origin",
    "origins",
    multiple=True,
    metavar="HOST:PORT",
    help="Another address under which browsers open the page. May be repeated.",
)
@click.option("--wait", is_flag=True, help="If STORE does not exist yet, wait for it on the page.")
def explore(
    store: str, port: int | None, no_browser: bool, host: str, origins: tuple[str, ...], wait: bool
) -> None:
    """Explore a store in the browser, also while its study runs.

    STORE is a folder, an s3:// address or a shipped store like tabular-results. It is only read.
    To ask for a token of your own choice, even on loopback, set ENSDIST_EXPLORER_TOKEN.
    """
    from ensdist.present.explorer.server import serve

    def announce(url: str) -> None:
        click.echo(url)
        click.echo(f"Exploring {store}. Press Ctrl-C to stop.", err=True)
        if not no_browser:
            # Opening can last until the browser is closed, and the browser needs the server.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    token = os.environ.get("ENSDIST_EXPLORER_TOKEN")
    serve(store, host=host, port=port, origins=origins, token=token, wait=wait, announce=announce)


@click.command()
@click.argument("store")
@click.option(
    "--out", required=True, type=click.Path(path_type=Path), help="A .csv or .parquet file."
)
@choice_options
def export(store: str, out: Path, **choices: Any) -> None:
    """Write the cube as a table: one row per trial and calibration.

    An earlier export of the same name is replaced. Any other file is left as it is.
    """
    from ensdist.outputs import publish_file
    from ensdist.present.tables import write_csv
    from ensdist.present.tables.export import export_rows
    from ensdist.present.tables.source import analyse, open_scores
    from ensdist.store import open_cube
    from ensdist.store.schema.manifest import count_datasets

    suffix = out.suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise InputError(f"--out {out}: the name should end in .csv or .parquet.")
    cube = open_cube(store)
    analysis = analyse(open_scores(cube), **choices)
    rows = export_rows(cube, analysis)
    content = io.BytesIO()
    if suffix == ".csv":
        write_csv(rows, text := io.TextIOWrapper(content, "utf-8", newline=""))
        text.flush()
    else:
        rows.to_parquet(content, index=False)
    publish_file(out, content.getvalue())
    for note in (*analysis.reading, *analysis.choices, *analysis.caveats):
        click.echo(f"Note: {note}", err=True)
    datasets = count_datasets(analysis.part.sizes["dataset"], analysis.part.attrs["unavailable"])
    click.echo(f"Wrote {len(rows):,} rows to {out}, on {datasets}.")
