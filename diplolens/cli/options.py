"""The options that several commands share.

Each group is declared once, as a function's parameters, and `takes` adds it to a command.
"""

import annotationlib
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from diplolens.posts.readers.record import Layout
    from diplolens.settings import Settings

Command = Callable[..., None]
ERROR, PARTIAL = 1, 3
"""Exit codes."""


def _in(panel: str) -> Callable[..., Any]:
    return lambda text, *names, **more: Option(
        *names, help=text, rich_help_panel=panel, show_default=False, **more
    )


_labels, _model, _local, _remote, _ray, _input = map(
    _in, ("Labelling", "Models", "Local models", "Remote models", "Ray", "Input")
)

Inputs = Annotated[
    list[Path],
    Argument(help="Tables, JSON, documents or folders of documents. - is standard input."),
]
RunFile = Annotated[Path, Argument(help="A run file.")]
CodebookFile = Annotated[Path | None, Option(help="Your own codebook, in YAML.")]
Format = Annotated[
    str | None,
    Option(
        help="jsonl, json, csv, tsv, xlsx, parquet, task1, task2, or pyevall-1a, -1b or -1c. "
        "By default, the output's ending."
    ),
]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Go on even if that loses an output, labels or reviews.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def settings(
    effort: Annotated[
        Literal["fast", "balanced", "thorough"] | None,
        _labels(
            "Ask the LLM nothing, only what could change a label (the default), or everything."
        ),
    ] = None,
    codebook: Annotated[Path | None, _labels("Your own codebook, in YAML.")] = None,
    fitted: Annotated[Path | None, _labels("A folder that `fit` or `baseline` wrote.")] = None,
    accounts: Annotated[
        Path | None, _labels("A table of account and actor, for rows that name no actor.")
    ] = None,
    accounts_actor_column: Annotated[
        str | None, _labels("That table's column with the actor, if it is not called actor.")
    ] = None,
    actor: Annotated[
        str | None, _labels("The actor of every post that has none. By default, it is guessed.")
    ] = None,
    screener: Annotated[bool | None, _labels("Without it, the LLM's signals stand alone.")] = None,
    calibration: Annotated[
        Literal["fitted", "probes"] | None,
        _labels("Use the LLM's fitted weights where it has some (the default), or only probes."),
    ] = None,
    system: Annotated[
        Literal["agents", "one-call", "few-shot"] | None,
        _labels("Our agents (the default), or one call a post, without or with examples."),
    ] = None,
    examples: Annotated[
        Path | None,
        _labels("A labelled file: examples for a remote model, or for --system few-shot."),
    ] = None,
    config: Annotated[
        Path | None,
        _labels(
            "A TOML file of settings that you trust. By default, diplolens.toml, within limits."
        ),
    ] = None,
    langsmith: Annotated[
        bool | None,
        _labels("Send the graph's traces, and so the posts, to LangSmith.", "--langsmith"),
    ] = None,
    model: Annotated[
        str | None,
        _model("A GGUF path, hf:REPO[:FILE], or provider:model. By default, SmolLM3-3B."),
    ] = None,
    detector_model: Annotated[
        str | None, _model("Another model for the technique detectors.")
    ] = None,
    extractor_model: Annotated[
        str | None, _model("Another model for the narrative extractors.")
    ] = None,
    adjudicator_model: Annotated[
        str | None, _model("Another model for rulings on conflicts.")
    ] = None,
    threads: Annotated[int | None, _local("CPU threads. By default, one for each core.")] = None,
    gpu_layers: Annotated[int | None, _local("Layers to put on the GPU. By default, all.")] = None,
    context: Annotated[
        int | None,
        _local("Tokens of context, also for ollama:. By default 2048, or 4096 on a GPU."),
    ] = None,
    base_url: Annotated[
        str | None, _remote("The server of --model, such as http://localhost:8080/v1.")
    ] = None,
    concurrency: Annotated[
        int | None, _remote("Requests in flight. By default 8, or 2 for ollama:.")
    ] = None,
    timeout: Annotated[float | None, _remote("Seconds for a whole reply. By default, 120.")] = None,
    batch_api: Annotated[
        bool | None, _remote("Use OpenAI's Batch API: half the price, within a day.", "--batch-api")
    ] = None,
    max_cost: Annotated[
        float | None, _remote("Stop before the run's total passes this many US dollars.")
    ] = None,
    input_price: Annotated[
        float | None, _remote("Dollars for a million input tokens, if not listed.")
    ] = None,
    output_price: Annotated[
        float | None, _remote("Dollars for a million output tokens, if not listed.")
    ] = None,
    ray: Annotated[
        str | None, _ray("Spread `label` over the Ray cluster at this address, or `local`.")
    ] = None,
    ray_workers: Annotated[
        int | None, _ray("By default, one for each GPU, or else for every four cores.")
    ] = None,
) -> Settings:
    given: dict[str, Any] = {name: value for name, value in locals().items() if value is not None}
    from diplolens.settings import Settings

    return Settings(**given, progress=True)


def layout(
    text_column: Annotated[
        str | None, _input("The column with the text. Any column may be a path, such as post.body.")
    ] = None,
    id_column: Annotated[str | None, _input('The column with the id. "" numbers the rows.')] = None,
    actor_column: Annotated[str | None, _input('The column with the actor. "" ignores it.')] = None,
    account_column: Annotated[
        str | None, _input('The column with the handle. "" ignores it.')
    ] = None,
    time_column: Annotated[str | None, _input('The column with the time. "" ignores it.')] = None,
    encoding: Annotated[str | None, _input("The text's encoding. By default, detected.")] = None,
    sheet: Annotated[str | None, _input("The sheet of a workbook.")] = None,
    reposts: Annotated[bool, _input("Label reposts, or leave them out.")] = True,
) -> Layout:
    given = dict(locals())
    from diplolens.posts.readers.record import Layout

    return Layout(**given)


def system(entry: str, codebook: Path | None) -> Settings | Path:
    """One of `compare`'s arguments."""
    from diplolens.settings import Settings

    if Path(entry).is_file() or "=" not in entry:
        return Path(entry)
    given: dict[str, Any] = {"codebook": codebook} if codebook else {}
    for name, _, value in (part.partition("=") for part in entry.split(",")):
        given[name.strip().lstrip("-").replace("-", "_")] = value.strip()
    return Settings(**given, progress=True)


def takes(*groups: Callable[..., object]) -> Callable[[Command], Command]:
    """Replace the command's parameter that is named after each group with that group's options."""

    def decorate(command: Command) -> Command:
        # Settings and Layout are not imported until a command runs.
        signature = functools.partial(
            inspect.signature, annotation_format=annotationlib.Format.FORWARDREF
        )
        members = {group: signature(group).parameters for group in groups}

        @functools.wraps(command)
        def run(**values: Any) -> None:
            built = {
                g.__name__: g(**{name: values.pop(name) for name in names})
                for g, names in members.items()
            }
            command(**values, **built)

        own = [
            p
            for p in signature(command).parameters.values()
            if p.name not in {g.__name__ for g in groups}
        ]
        parameters = [
            p.replace(kind=p.KEYWORD_ONLY)
            for p in (*own, *(p for m in members.values() for p in m.values()))
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
