"""Which of a table's columns may tell estimates from measurements."""

import re

from app.days import Quality
from app.ingest import words
from app.ingest.headers import Header
from app.ingest.options import ReadOptions
from app.ingest.words import Role

_NUMBER = re.compile(r"\W*\d[\W\d]*")
_FEW_WORDS = 12  # in a column that may be of qualities, whatever its header


def quality_columns(header: Header, user: int | None, options: ReadOptions) -> dict[int, Role]:
    """Each with the role in which its cells are to be read."""
    if options.quality_column:
        return {header.column(options.quality_column, "quality_column"): Role.QUALITY}
    roles = (Role.NOTES, Role.IMPUTED, Role.MEASURED, Role.QUALITY)
    found = {column: role for role in roles for column in header.columns(role)}
    for column in header.columns(Role.STATUS):
        meanings = {words.quality_in(text) for text in header.samples[column].unique()}
        speaks_of_quality = Quality.MEASURED in meanings or meanings <= {Quality.ESTIMATED}
        found.setdefault(column, Role.QUALITY if speaks_of_quality else Role.NOTES)
    for column in header.columns(Role.KIND):
        coded = set(map(words.quality_in, header.samples[column].unique())) == {Quality.MEASURED, Quality.ESTIMATED}
        found.setdefault(column, Role.QUALITY if coded else Role.NOTES)
    # Under any header but an id's, words like `Actual` and `Estimated` count.
    for column in set(range(len(header.names))) - {user, *header.columns(Role.USER)}:
        if _speaks_for_itself(set(header.samples[column].to_list())):
            found.setdefault(column, Role.NOTES)
    return found


def _speaks_for_itself(cells: set[str]) -> bool:
    """`Missing` alone does not, since a meter's own column may hold it."""
    if len(cells) > _FEW_WORDS or any(map(_NUMBER.fullmatch, cells)):
        return False
    said = (text for text in cells if words.quality_in(text) != Quality.MISSING)
    return any(words.is_doubt(text) or words.is_assurance(text) for text in said)
