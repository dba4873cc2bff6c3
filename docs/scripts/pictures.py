"""Remake the manual's screenshots from real output: python docs/scripts/pictures.py

It needs Chromium and the extra `test`, downloads the league's datasets for regression, and takes
about two minutes. Look at the pictures afterwards.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

import ensdist

DOCS = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_and_report(folder: Path) -> Path:
    cube = ensdist.run(folder / "study.toml", folder / "study.zarr", workers=0)
    return ensdist.write_report(cube, folder / "out")


def tutorial_report(folder: Path) -> Path:
    """Write the tutorial's data and files, run its study, and return its report."""
    blocks = BLOCK.findall((DOCS / "tutorial.md").read_text(encoding="utf-8"))
    makes_data = next(text for kind, _, text in blocks if kind == "python")
    subprocess.run([sys.executable, "-c", makes_data], cwd=folder, check=True)
    for _, name, text in blocks:
        if name:
            (folder / name).write_text(text, encoding="utf-8")
    return run_and_report(folder)


def readme_report(folder: Path) -> Path:
    """Run the README's first study, and return its report."""
    _, _, study = BLOCK.findall((DOCS.parent / "README.md").read_text(encoding="utf-8"))[0]
    folder.mkdir()
    (folder / "study.toml").write_text(study, encoding="utf-8")
    return run_and_report(folder)


def shoot(page: Page, name: str, last: str, left: float = 0) -> None:
    """Save the page from its top to the foot of the first element that `last` selects."""
    box, window = page.locator(last).first.bounding_box(), page.viewport_size
    assert box and window
    width, height = window["width"] - left, box["y"] + box["height"] + 6
    clip = {"x": left, "y": 0, "width": width, "height": height}
    page.screenshot(path=DOCS / name, full_page=True, clip=clip)  # type: ignore[arg-type]
    shrink(DOCS / name, name)


def shrink(source: Path, name: str) -> None:
    """Save a picture without transparency, in as small a file as keeps its colours."""
    Image.open(source).convert("RGB").save(DOCS / name, optimize=True)


def shoot_explorer(page: Page) -> None:
    command = [sys.executable, "-m", "ensdist", "explore", "uci-results", "--no-browser"]
    with subprocess.Popen([*command, "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            page.set_viewport_size({"width": 1280, "height": 1200})
            page.goto(server.stdout.readline().strip())
            page.wait_for_function("window.Bokeh?.documents[0]?.is_idle")
            shoot(page, "explorer.png", ".card")
        finally:
            server.terminate()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        tutorial = tutorial_report(Path(scratch))
        league = readme_report(Path(scratch, "league"))
        shrink(tutorial.parent / "figures/roc.png", "images/tutorial-roc.png")

        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 900})
        page.set_default_timeout(120_000)
        page.goto(tutorial.as_uri())
        shoot(page, "images/tutorial-report.png", "figure img")
        page.goto(league.as_uri())
        shoot(page, "images/findings.png", "figure img", left=240)
        shoot_explorer(page)


if __name__ == "__main__":
    main()
