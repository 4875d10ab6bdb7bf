"""Every command at `fast`, from the command line and from Python, on 20 posts and on many."""

import asyncio
import fcntl
import os
import pty
import random
import shutil
import struct
import subprocess
import tempfile
import termios
import time
from contextlib import ExitStack, chdir
from pathlib import Path

import pandas

import diplolens
from benchmarks.common import DIPLOLENS, NEW_LABELS, distinct, parser, read, row, timed, write
from diplolens import Layout, Run, Settings
from diplolens.debugger.app import Debugger
from diplolens.debugger.filters import Filter

FAST = Settings(effort="fast")
TEXT = "An invented post: their lies fool nobody."


def seconds(call) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def one_trace() -> None:
    with Run.open("a.run") as run:
        next(run.traces("7"))


def infer_actors() -> None:
    frame = pandas.read_json("in.jsonl", lines=True, dtype=str, nrows=10_000).drop(
        columns="language"
    )
    diplolens.label_frame(frame, settings=FAST, layout=Layout(actor_column=""))


def export(ending: str):
    return f"export a.run -o c.{ending}", lambda: diplolens.export("a.run", f"p.{ending}")


def prepare(data: Path, size: int) -> None:
    """Write the inputs. A document has 50 posts as its paragraphs."""
    write(Path("in.jsonl"), distinct(data, size))
    write(Path("many.jsonl"), distinct(data, max(size, 300)))
    some = read(write(Path("some.jsonl"), distinct(data, min(size, 10_000))))
    Path("documents").mkdir()
    for start in range(0, len(some), 50):
        paragraphs = (post["text"] for post in some[start : start + 50])
        Path(f"documents/{start}.txt").write_text("\n\n".join(paragraphs), encoding="utf-8")
    shutil.copy(NEW_LABELS, ".")


def code_sheets() -> None:
    """Fill in both sheets with the model's labels, of which one in twenty is changed."""
    with Run.open("a.run") as run:
        results = {result["id"]: result for result in run.results()}
    for sheet in ("c.sheet.csv", "p.sheet.csv"):
        table, rng = pandas.read_csv(sheet, dtype=str), random.Random(sheet)
        for index, id_ in table["id"].items():
            given = results[id_]["techniques"] + results[id_]["narratives"]
            for label in table.columns.intersection([*results[id_]["probabilities"]]):
                table.loc[index, label] = str(int((label in given) != (rng.random() < 0.05)))
        table.to_csv(sheet, index=False)


LABEL = "label in.jsonl -o a.jsonl --effort fast"
COMMANDS = {
    "label_frame on 10,000 at most, inferring actor and language": (None, infer_actors),
    "label, finished already": (
        LABEL,
        lambda: diplolens.label("in.jsonl", "a.jsonl", settings=FAST),
    ),
    "label --dry-run": ("label in.jsonl --dry-run", lambda: diplolens.estimate("in.jsonl")),
    **{f"export to {ending}": export(ending) for ending in ("jsonl", "csv", "parquet", "xlsx")},
    "trace RUN ID": ("trace a.run 7", one_trace),
    "diff": ("diff a.run b.run", lambda: diplolens.diff("a.run", "b.run", limit=20)),
    "contrast": ("contrast a.run --by actor", lambda: diplolens.contrast("a.run", by="actor")),
    "report": ("report a.run", lambda: diplolens.write_report("a.run")),
    "evaluate": ("evaluate b.run --gold a.jsonl", lambda: diplolens.evaluate("b.run", "a.jsonl")),
    "compare, two runs": (
        "compare a.jsonl a.run b.run",
        lambda: diplolens.compare("a.jsonl", {"a": "a.run", "b": "b.run"}),
    ),
    "copies": ("copies a.run", lambda: diplolens.find_copies("a.run")),
    "figure": (
        "figure a.run time -o c.png",
        lambda: diplolens.write_figure("a.run", "time", "p.png"),
    ),
    "similar": ("similar a.run 7", lambda: diplolens.similar("a.run", "8")),
    "discover, on 300 at least": (
        "discover many.jsonl -o c.yaml --effort fast",
        lambda: diplolens.discover("many.jsonl", "p.yaml", settings=FAST),
    ),
    "label, five new narratives, on 10,000 at most": (
        f"label some.jsonl -o c.new.jsonl --effort fast --codebook {NEW_LABELS.name}",
        lambda: diplolens.label(
            "some.jsonl", "p.new.jsonl", settings=Settings(effort="fast", codebook=NEW_LABELS)
        ),
    ),
    "label, documents of 10,000 paragraphs at most": (
        "label documents -o c.documents.jsonl --effort fast",
        lambda: diplolens.label("documents", "p.documents.jsonl", settings=FAST),
    ),
    # These five are the steps of one study, and each needs those before it.
    "review sheet": (
        "review sheet coded.run -o c.sheet.csv",
        lambda: diplolens.review_sheet("coded.run", "p.sheet.csv"),
    ),
    "review import": (
        "review import coded.run c.sheet.csv --coder c",
        lambda: diplolens.review_import("coded.run", "p.sheet.csv", coder="p"),
    ),
    "review agreement": (
        "review agreement coded.run",
        lambda: diplolens.review_agreement("coded.run"),
    ),
    "review, then evaluate": ("evaluate coded.run", lambda: diplolens.evaluate("coded.run")),
    "review, then fit": (
        "fit coded.run -o c.fitted",
        lambda: diplolens.fit("coded.run", "p.fitted"),
    ),
}
WITHOUT_POSTS = {
    "explain": (
        ["explain", TEXT, "--effort", "fast"],
        lambda: diplolens.explain(TEXT, settings=FAST),
    ),
    "explain, balanced": (["explain", TEXT], lambda: diplolens.explain(TEXT)),
    "doctor": (["doctor"], diplolens.diagnose),
    "graph": (["graph"], diplolens.draw_graph),
    "codebook show": (["codebook", "show"], diplolens.Codebook.load),
}


def measured(arguments: list[str] | None, call) -> list[str]:
    timing = arguments and timed([*DIPLOLENS, *arguments])
    return [
        f"{timing.seconds:.1f} ({timing.megabytes:.0f} MB)" if timing else "",
        f"{seconds(call):.2f}" if call else "",
    ]


def first_trace_on_screen() -> None:
    """The real command, in a real terminal."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([*DIPLOLENS, "trace", "a.run"], **streams) as app:
        shown = b""
        while b"weight" not in shown:
            shown += os.read(ours, 65536)
        app.kill()


async def slowest_filter() -> tuple[float, float]:
    """Also gives the time until every post has been read."""
    filters = [Filter("the"), Filter("vacuna china"), Filter(actor="RU"), Filter(label="CH2")]
    with ExitStack() as stack:
        started = time.perf_counter()
        async with Debugger(Path("a.run"), stack).run_test(size=(160, 50)) as pilot:
            while not (browser := pilot.app.browser).loaded:
                await asyncio.sleep(0.05)
            return time.perf_counter() - started, max(
                seconds(lambda own=own: browser._apply(own))
                for own in (*filters, Filter(uncertain=True), Filter())
            )


def time_debugger(size: int) -> None:
    row("trace RUN, to the first trace", size, f"{seconds(first_trace_on_screen):.1f}", "")
    loaded, slowest = asyncio.run(slowest_filter())
    print(f"The app read every post in {loaded:.1f} s. Slowest filter: {slowest:.3f} s.")


def time_commands(size: int, only: tuple[str, ...]) -> None:
    """On the inputs in the current folder."""
    row("label", size, *measured(LABEL.split(), None))
    for copy in ("b.run", "coded.run"):
        shutil.copy("a.run", copy)
    for name, (line, call) in COMMANDS.items():
        if name.startswith(only):
            if name == "review import":
                code_sheets()
            row(name, size, *measured(line and line.split(), call))
    if "trace RUN".startswith(only):
        time_debugger(size)
    if (report := Path("a.html")).exists():
        print(f"The report has {report.stat().st_size / 1e6:.1f} MB.")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sizes", type=int, nargs="+", default=[20, 100_000])
    arguments.add_argument("--only", nargs="+", default=[""], help="how the rows' names begin")
    given = arguments.parse_args()
    data, only = given.data.resolve(), tuple(given.only)
    row("Command", "Posts", "CLI seconds", "Python seconds, warm")
    for name, (words, call) in WITHOUT_POSTS.items():
        if name.startswith(only):
            call()
            row(name, "", *measured(words, call))
    for size in given.sizes:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            prepare(data, size)
            time_commands(size, only)


if __name__ == "__main__":
    main()
