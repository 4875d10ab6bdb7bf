"""A sheet as an Excel workbook, with drop-downs and the definitions on a second tab."""

import io
import textwrap
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from diplolens.codebook.schema import Codebook, Label
from diplolens.coding.contents import INSTRUCTIONS, SheetRow, family, header
from diplolens.posts.readers.tables import DEFINITIONS_SHEET

_TEXT_WIDTH, _CONTEXT_WIDTH, _CODE_WIDTH = 70, 13, 4.5
_TALLEST_ROW = 409
_LONGEST_TITLE, _LONGEST_HINT = 32, 255
"""Excel's limits for what is shown beside a selected cell."""
_CELL = {"valign": "top", "border": 1, "border_color": "#D9D9D9"}
_STYLES: dict[str, dict[str, Any]] = {
    "heading": {"bold": True},
    "label": {"bold": True, "rotation": 90, "align": "center"},
    # The prefix keeps a long id from being rounded, or a text from being run, if it is edited.
    "context": {**_CELL, "quote_prefix": True, "shrink": True},
    "text": {**_CELL, "quote_prefix": True, "text_wrap": True},
    "code": {**_CELL, "align": "center"},
    "other actor": {**_CELL, "align": "center", "bg_color": "#BFBFBF"},
}


def render(rows: Sequence[SheetRow], codebook: Codebook) -> bytes:
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        # With a fixed date, the same sample is the same bytes.
        book.set_properties({"created": datetime(2000, 1, 1)})
        styles = {name: book.add_format(style) for name, style in _STYLES.items()}
        _write_posts(book.add_worksheet("posts"), rows, codebook, styles)
        _write_definitions(book.add_worksheet(DEFINITIONS_SHEET), codebook, styles)
    return file.getvalue()


def _write_posts(
    sheet: Any, rows: Sequence[SheetRow], codebook: Codebook, styles: dict[str, Any]
) -> None:
    context = header(rows, codebook)[: -len(codebook.labels)]
    sheet.freeze_panes(1, 2)
    sheet.ignore_errors({"number_stored_as_text": f"A1:A{len(rows) + 1}"})
    sheet.set_row(0, min(_TALLEST_ROW, 20 + 6 * max(len(label.id) for label in codebook.labels)))
    for column, name in enumerate(context):
        sheet.set_column(column, column, _TEXT_WIDTH if name == "text" else _CONTEXT_WIDTH)
        sheet.write_string(0, column, name, styles["heading"])
        for number, row in enumerate(rows, 1):
            style = styles["text" if name == "text" else "context"]
            sheet.write_string(number, column, row.cells.get(name, ""), style)
    for column, label in enumerate(codebook.labels, len(context)):
        sheet.set_column(column, column, _CODE_WIDTH)
        sheet.write_string(0, column, label.id, styles["label"])
        sheet.data_validation(1, column, len(rows), column, _drop_down(label))
        for number, row in enumerate(rows, 1):
            style = styles["code" if label.id in row.applying else "other actor"]
            sheet.write_blank(number, column, None, style)


def _drop_down(label: Label) -> dict[str, Any]:
    hint = f"{label.name}. {label.description}"
    return {
        "validate": "list",
        "source": [1, 0],
        "input_title": label.id[:_LONGEST_TITLE],
        "input_message": textwrap.shorten(hint, _LONGEST_HINT, placeholder="…"),
        "error_message": "Write 1 for yes or 0 for no.",
    }


def _write_definitions(sheet: Any, codebook: Codebook, styles: dict[str, Any]) -> None:
    notes = [f"{codebook.name}, version {codebook.version}", *INSTRUCTIONS]
    for number, note in enumerate(notes):
        sheet.write_string(number, 0, note)
    columns = {"Column": 24, "Kind of label": 24, "Full name": 36, "Definition": 70, "Examples": 70}
    for column, (name, width) in enumerate(columns.items()):
        sheet.set_column(column, column, width)
        sheet.write_string(len(notes) + 1, column, name, styles["heading"])
    for number, x in enumerate(codebook.labels, len(notes) + 2):
        cells = x.id, family(x, codebook), x.name, x.description, "\n".join(x.examples)
        for column, cell in enumerate(cells):
            sheet.write_string(number, column, cell, styles["text"])
