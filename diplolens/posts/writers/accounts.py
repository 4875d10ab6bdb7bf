"""Writing the guessed accounts as a list that the user can correct and give to `--accounts`."""

import csv
import hashlib
import io
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from diplolens.atomic import replacing
from diplolens.posts.formulas import guarded
from diplolens.posts.post import GUESSES_ENDING, NO_ACTOR
from diplolens.runs.store.outputs import Counts, OutputLog
from diplolens.runs.store.run import Run
from diplolens.runs.store.summary import GuessedAccount


def write_accounts(
    run: Run, beside: Path, guessed: Sequence[GuessedAccount], listed: Mapping[str, str]
) -> Path:
    """The path of the list, which is named after the file `beside`.

    It also has the accounts of the user's own list, so that it can take that one's place.
    A list that has been edited is left as it is, and the new one gets a number.
    """
    rows = [(a.account, a.actor or NO_ACTOR, str(a.rows), a.evidence) for a in guessed]
    rows += [(account, actor, "", "your list") for account, actor in listed.items()]
    table = csv.writer(text := io.StringIO())
    table.writerows(map(guarded, row) for row in [("account", "actor", "rows", "evidence"), *rows])
    content, log = text.getvalue().encode("utf-8-sig"), OutputLog(run)

    def is_free(path: Path) -> bool:
        old = path.read_bytes() if path.exists() else content
        return old == content or log.has(hashlib.sha256(old).digest())

    names = (f"{beside.stem}{f'-{n}' if n > 1 else ''}{GUESSES_ENDING}" for n in count(1))
    path = next(filter(is_free, map(beside.with_name, names)))
    with replacing(path) as partial:
        partial.write_bytes(content)
        log.add(hashlib.sha256(content).digest(), Counts())
    return path
