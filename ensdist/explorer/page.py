"""One reader's page: it turns clicks into a query, and the query into what is shown."""

import logging
import traceback
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar
from urllib.parse import parse_qs, urlencode

import bokeh
from bokeh.document import Document
from bokeh.events import DocumentReady
from bokeh.models import (
    Column,
    CustomJS,
    Div,
    InlineStyleSheet,
    Plot,
    RadioButtonGroup,
    Row,
    TextInput,
)

from ensdist.explorer.blocks import Block, Chart, Text, explanation
from ensdist.explorer.charts.heat import LINKS
from ensdist.explorer.choices import Checklist, Choices, Menu, Query
from ensdist.explorer.controls import ChecklistWidget, MenuWidget
from ensdist.explorer.markup import asset, banner_html, block_html
from ensdist.explorer.question import Question
from ensdist.explorer.views import TITLES, compose
from ensdist.explorer.watcher import Watcher
from ensdist.plots.palette import Style

log = logging.getLogger(__name__)

_POLL_MILLISECONDS = 1000
_WAITING = "There are no results yet. This page fills by itself once the study has started."

Kept = TypeVar("Kept")


class Page:
    def __init__(self, document: Document, watcher: Watcher, query: Query) -> None:
        self._document, self._watcher = document, watcher
        self._reading = watcher.reading
        #: What was asked for, and the part of it that could be honoured.
        self._query = self._honoured = query
        self._view = next(iter(TITLES))
        #: What is on the page, and what was before this redraw.
        self._shown: dict[Hashable, Any] = {}
        self._before: dict[Hashable, Any] = {}

        self._sheet = InlineStyleSheet(css=asset("blocks.css"))
        self._banner = self._styled(Div, "banner", name="banner", disable_math=True)
        self._sidebar = self._styled(Row, "sidebar", name="sidebar")
        self._body = self._styled(Row, "body", name="body")
        self._tabs = self._styled(RadioButtonGroup, "tabs", name="tabs", labels=[*TITLES.values()])
        #: The query as text. The browser copies it to its address bar, and back on "Back".
        self._address = TextInput(name="address", visible=False)
        self._draw()
        self._tabs.on_change("active", self._tab_clicked)
        self._address.on_change("value", self._address_changed)

        document.template = asset("page.html")
        document.template_variables.update(version=bokeh.__version__, script=asset("page.js"))
        for root in (self._banner, self._sidebar, self._tabs, self._body, self._address):
            document.add_root(root)
        arguments = {"address": self._address}
        document.js_on_event(DocumentReady, CustomJS(args=arguments, code="connect(address)"))
        document.add_periodic_callback(self.refresh, _POLL_MILLISECONDS)

    def choose(self, changes: Query) -> None:
        self._query = {key: new for key, new in {**self._honoured, **changes}.items() if new}
        self._draw()

    def refresh(self) -> None:
        """Catch up with the store."""
        old, self._reading = self._reading, self._watcher.reading
        if self._reading.results is old.results:
            self._banner.text = banner_html(self._watcher.store, self._reading)
        else:
            self._draw()

    def _tab_clicked(self, attr: str, old: int, new: int) -> None:
        if (view := list(TITLES)[new]) != self._view:
            self.choose({"view": [view]})

    def _address_changed(self, attr: str, old: str, new: str) -> None:
        if new != urlencode(self._query, doseq=True):
            self._query = parse_qs(new, keep_blank_values=True)
            self._draw()

    def _draw(self) -> None:
        results, choices = self._reading.results, Choices(self._query)
        self._view = choices.one("view", "View", TITLES).value
        controls: Sequence[Block | Checklist] = [explanation("Nothing to choose from yet.")]
        blocks: list[Block] = [Text("finding", [_WAITING])]
        styles = results.styles if results else {}
        if results:
            question = Question(results, choices)
            controls, blocks = question.controls, self._blocks(question)
        self._honoured = choices.honoured

        self._before, self._shown = self._shown, {}
        with self._document.models.freeze():
            self._document.title = f"{results.manifest.name} - ensdist" if results else "ensdist"
            self._banner.text = banner_html(self._watcher.store, self._reading)
            self._tabs.active = list(TITLES).index(self._view)
            self._sidebar.children = [self._model(control, styles) for control in controls]
            self._body.children = [self._model(block, styles) for block in blocks]
            self._address.value = urlencode(self._query, doseq=True)

    def _blocks(self, question: Question) -> list[Block]:
        try:
            return compose(self._view, question)
        # Old numbers must not stay on the page under new choices, whatever went wrong.
        except Exception as error:
            log.error("The view %r failed.\n%s", self._view, traceback.format_exc())
            return [Text("caution", [f"This view failed: {error!r}. The terminal has details."])]

    def _model(self, block: Block | Checklist, styles: Mapping[str, Style]) -> Any:
        if isinstance(block, Menu | Checklist):
            return self._control(block)
        html, width = block_html(block, styles), getattr(block, "width", "full")
        if isinstance(block, Chart):
            self._follow_links(block.plot)
            head = self._styled(Div, "head", text=html, disable_math=True)
            return self._styled(Column, "card", width, children=[head, block.plot])
        # HTML that has not changed is not sent again, and keeps any text that is selected in it.
        return self._keep(html, lambda: self._styled(Div, width, text=html, disable_math=True))

    def _control(self, control: Menu | Checklist) -> Any:
        kind: Any = MenuWidget if isinstance(control, Menu) else ChecklistWidget
        widget = self._keep((kind, control.key), lambda: kind(control, self.choose, self._sheet))
        widget.show(control)
        return widget.model

    def _keep(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        self._shown[key] = self._before.pop(key, None) or make()
        return self._shown[key]

    def _follow_links(self, plot: Plot) -> None:
        source = plot.renderers[0].data_source

        def clicked(attr: str, old: list[int], new: list[int]) -> None:
            if new:
                self.choose(parse_qs(source.data[LINKS][new[0]]))

        if LINKS in source.data:
            source.selected.on_change("indices", clicked)

    def _styled(self, kind: Callable[..., Kept], *classes: str, **properties: Any) -> Kept:
        return kind(css_classes=list(classes), stylesheets=[self._sheet], margin=0, **properties)
