"""Writes cli.md from the commands themselves: python docs/reference.py"""

from collections.abc import Iterator
from pathlib import Path

import typer

from diplolens.cli.commands import app

PAGE = Path(__file__).with_name("cli.md")


def commands(group, name: str) -> Iterator[tuple[str, object]]:
    for word, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} {word}")
        else:
            yield f"{name} {word}", command


def table(parameters) -> list[str]:
    rows = []
    for p in parameters:
        names = [p.name.upper()] if p.param_type_name == "argument" else p.opts + p.secondary_opts
        text = p.help or ""
        if choices := p.type_descriptor.choices:
            text += f" One of {', '.join(choices)}."
        if p.default is not None and not isinstance(p.default, bool) and not p.required:
            text += f" By default, `{p.default}`."
        rows.append(f"| {', '.join(f'`{name}`' for name in names)} | {text} |")
    return ["| Option | Meaning |", "|---|---|", *rows, ""] if rows else []


def page() -> str:
    lines = ["# Commands", "", "`python docs/reference.py` writes this page.", ""]
    shared: dict[str, list] = {}
    for name, command in commands(typer.main.get_command(app), "diplolens"):
        groups: dict[str | None, list] = {}
        for parameter in command.params:
            groups.setdefault(parameter.rich_help_panel, []).append(parameter)
        lines += [f"## {name}", "", command.help, "", *table(groups.pop(None, []))]
        if groups:
            links = (f"[{panel}](#{panel.lower().replace(' ', '-')})" for panel in groups)
            lines += [f"It also takes the options under {', '.join(links)}.", ""]
        shared |= groups
    for panel, parameters in shared.items():
        lines += [f"## {panel}", "", *table(parameters)]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
