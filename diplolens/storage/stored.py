"""Fitted numbers that are kept in a JSON file."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from diplolens.atomic import replacing
from diplolens.errors import DiplolensError, describe


class Numbers(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Stored(Numbers):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)
    format: int

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise DiplolensError(
                f"{path} is damaged, or was written by a later diplolens: {describe(error)}"
            ) from None

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            partial.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")
