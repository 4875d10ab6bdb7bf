"""Keeping text in a CSV file from being run as a formula by a spreadsheet."""

import re

_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+@-])")
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?")


def guarded(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
