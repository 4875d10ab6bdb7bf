"""Reading the user's list of accounts."""

from diplolens.codebook.schema import folded
from diplolens.errors import DiplolensError
from diplolens.posts.formulas import unguarded
from diplolens.posts.post import NO_ACTOR, handle
from diplolens.posts.readers.columns import recognise
from diplolens.posts.readers.record import Layout, as_text
from diplolens.posts.readers.sources import Source, name_of, records


def read_accounts(source: Source, actor_column: str | None = None) -> dict[str, str]:
    """For each handle, whom it speaks for, in the list's own words.

    A column called country is taken only if it is named, as lists of embassies give their hosts.
    """
    layout = Layout(actor_column=actor_column or "actor", text_column="", id_column="")
    accounts: dict[str, str] = {}
    for record in records(source, layout):
        where = f"{name_of(source)}, {record.where}"
        if record.error:
            raise DiplolensError(f"{where}: {record.error}.")
        columns = recognise(tuple(record.cells), layout)
        if "actor" not in columns:
            raise DiplolensError(
                f"{where}: an account list needs a column {layout.actor_column!r}, for whom each "
                "account speaks. Name another with --accounts-actor-column, but not a country "
                "where the account is only posted."
            )
        account, actor = (
            unguarded(as_text(record.cells.get(columns.get(field, ""))) or "").strip()
            for field in ("account", "actor")
        )
        if not handle(account) or not actor:
            raise DiplolensError(
                f"{where}: it needs an account and an actor, in columns of those names. "
                f"For an account with no actor, write {NO_ACTOR}."
            )
        if folded(accounts.setdefault(handle(account), actor)) != folded(actor):
            raise DiplolensError(f"{where}: {account} is listed with two actors.")
    return accounts
