"""Reading YAML into a model, with errors that give the line and the cause."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails, PydanticCustomError

from diplolens.errors import DiplolensError

_ERRORS_SHOWN = 10
_MOST_NESTING = 64
_MOST_REPEATED = 200_000
"""Values and characters that aliases may stand for, in all."""


def fault(cause: str, *at: str | int) -> PydanticCustomError:
    """An error by which a check of the whole model says which of its entries is wrong."""
    return PydanticCustomError("located", "{cause}", {"cause": cause, "at": at})


def load[Model: BaseModel](model: type[Model], path: Path) -> Model:
    try:
        _check_size(content := path.read_bytes(), path)
        loader = yaml.CSafeLoader(content)
        if (root := loader.get_single_node()) is None:
            raise DiplolensError(f"{path} is empty.")
        if not (problems := list(_repeated_keys(root, set()))):
            return model.model_validate(loader.construct_document(root))
    except yaml.MarkedYAMLError as error:
        marks = [mark.line + 1 for mark in (error.problem_mark, error.context_mark) if mark]
        start = f", {error.context} from line {marks[-1]}" if error.context else ""
        problems = [(marks[0], f"this is not valid YAML: {error.problem}{start}")]
    except yaml.YAMLError as error:
        cause = str(error).partition("\n")[0]
        raise DiplolensError(f"{path} is not text in UTF-8: {cause}.") from None
    except ValidationError as error:
        problems = [_explained(root, item) for item in error.errors()]
    shown = sorted(problems)[:_ERRORS_SHOWN]
    raise DiplolensError("\n".join(f"{path}, line {line}: {cause}." for line, cause in shown))


def _check_size(content: bytes, path: Path) -> None:
    """Refuse deep nesting, and aliases that expand without bound, before anything is built."""
    sizes: dict[str | None, int] = {}
    unfinished: list[tuple[str | None, int]] = []
    size = repeated = 0
    for event in yaml.parse(content, yaml.CSafeLoader):
        if isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1 + len(event.value)
            size += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            sizes[event.anchor] = _MOST_REPEATED + 1  # Until it ends, an alias to it is endless.
            unfinished.append((event.anchor, size))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = unfinished.pop()
            sizes[anchor] = size - start
        elif isinstance(event, yaml.AliasEvent):
            size += sizes.get(event.anchor, 0)
            repeated += sizes.get(event.anchor, 0)
        if repeated > _MOST_REPEATED or len(unfinished) > _MOST_NESTING:
            cause = (
                f"aliases repeat more than {_MOST_REPEATED:,} characters"
                if repeated > _MOST_REPEATED
                else f"it is nested more than {_MOST_NESTING} deep"
            )
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise DiplolensError(f"{path}, line {line}: {cause}.")


def _repeated_keys(node: yaml.Node, seen: set[int]) -> Iterator[tuple[int, str]]:
    """The line of each key that a mapping has twice, of which YAML would keep only the last."""
    if id(node) in seen or isinstance(node, yaml.ScalarNode):
        return
    seen.add(id(node))
    children = node.value
    if isinstance(node, yaml.MappingNode):
        names, children = set(), [child for _, child in node.value]
        for key, _ in node.value:
            if str(key.value) in names:
                yield key.start_mark.line + 1, f"{key.value} is given twice in one entry"
            names.add(str(key.value))
    for child in children:
        yield from _repeated_keys(child, seen)


def _explained(root: yaml.Node | None, error: ErrorDetails) -> tuple[int, str]:
    at = (*error["loc"], *error.get("ctx", {}).get("at", ()))
    field = next((part for part in reversed(at) if isinstance(part, str)), "the file")
    causes = {
        "located": error["msg"],
        "missing": f"{field} is missing",
        "extra_forbidden": f"there is no field called {field}",
        "model_type": f"{field} must have fields, such as `name: ...`",
        "tuple_type": f"{field} must be a list, such as [one, two]",
        "string_type": f"{field} must be text. Put it in quotes",
        "string_too_short": f"{field} is empty",
        "string_pattern_mismatch": f"{field} may have only letters, digits and _",
    }
    return _line(root, at), causes.get(error["type"], f"{field}: {error['msg']}")


def _line(node: yaml.Node | None, at: Sequence[str | int]) -> int:
    """The line of the deepest part of this path that the file has."""
    line = node.start_mark.line if node else 0
    for part in at:
        if isinstance(node, yaml.MappingNode):
            key, node = next((pair for pair in node.value if pair[0].value == part), (None, None))
            line = key.start_mark.line if key else line
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int):
            node = node.value[part]
            line = node.start_mark.line
    return line + 1
