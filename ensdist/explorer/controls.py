"""The widgets of menus and checklists. A widget outlives a redraw, and so keeps the focus."""

from collections.abc import Callable
from typing import Any

from bokeh.models import Button, CheckboxGroup, Div, InlineStyleSheet, Row, Select

from ensdist.explorer.choices import Checklist, Menu, Query

#: Changes some keys of the query. No values at all remove a key.
Choose = Callable[[Query], None]


class MenuWidget:
    def __init__(self, menu: Menu, choose: Choose, sheet: InlineStyleSheet) -> None:
        self._menu, self._choose = menu, choose
        self.model = Select(css_classes=["menu", f"key-{menu.key}"], stylesheets=[sheet], margin=0)
        self.model.on_change("value", self._changed)

    def show(self, menu: Menu) -> None:
        self._menu = menu
        self.model.update(title=menu.title, options=list(menu.options.items()), value=menu.value)

    def _changed(self, attr: str, old: Any, new: str) -> None:
        if new != self._menu.value:  # otherwise it is the echo of `show`
            self._choose({self._menu.key: [new]})


class ChecklistWidget:
    def __init__(self, checklist: Checklist, choose: Choose, sheet: InlineStyleSheet) -> None:
        self._checklist, self._choose = checklist, choose
        look: dict[str, Any] = {"stylesheets": [sheet], "margin": 0}
        self._title = Div(css_classes=["tally"], render_as_text=True, disable_math=True, **look)
        self._boxes = CheckboxGroup(css_classes=["boxes"], **look)
        self._boxes.on_change("active", self._changed)
        everything, nothing = (
            Button(label=label, css_classes=["link"], **look) for label in ("All", "None")
        )
        everything.on_click(lambda: choose({checklist.key: []}))
        nothing.on_click(lambda: choose({checklist.key: [""]}))
        self.model = Row(
            children=[self._title, everything, nothing, self._boxes],
            css_classes=["checklist", f"key-{checklist.key}"],
            **look,
        )

    def show(self, checklist: Checklist) -> None:
        self._checklist = checklist
        options, values = checklist.options, checklist.values
        self._title.text = f"{checklist.title}: {len(values)} of {len(options)}"
        self._boxes.update(labels=options, active=[options.index(name) for name in values])
        self._boxes.css_classes = ["boxes", *["short"] * (max(map(len, options)) <= 14)]

    def _changed(self, attr: str, old: Any, new: list[int]) -> None:
        key, options = self._checklist.key, self._checklist.options
        values = [name for position, name in enumerate(options) if position in new]
        if values != self._checklist.values:
            self._choose({key: [] if values == options else values or [""]})
