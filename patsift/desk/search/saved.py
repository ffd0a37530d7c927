"""Each examiner's saved searches, which a query can combine as #1 AND #2."""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from pydantic import BaseModel, Field

from patsift.desk.search.numbers import numbers_typed, publication_keys
from patsift.desk.search.syntax import plain
from schemas.errors import FormatError, InvalidInputError, UnavailableError
from schemas.event import Event
from schemas.patents.claims import claim_body
from schemas.patents.numbers import invention_key
from schemas.search_request import SearchRequest
from schemas.text.tokens import tokens_of
from search.index import Index, Record
from search.storage.writing import MOST_ROUNDS

NAMESPACE = "searches"
FORMAT = 1
MAX_SAVED = 100
MAX_NAME_LENGTH = 100

_QUOTED_TOKENS = 12


class SavedSearch(BaseModel):
    number: int = Field(description="A query names it as `#1`. A number is never used again.")
    name: str
    search: SearchRequest
    total: int = Field(description="How many documents it matched when it was saved.")
    time: datetime
    uses: list[int] = Field(description="The saved searches that its query names.")


class _Saved(BaseModel):
    format: int = FORMAT
    last_number: int = 0
    searches: list[SavedSearch] = []


def saved_searches(index: Index, examiner: str | None) -> list[SavedSearch]:
    """Oldest first. Without a name, as on a desk with no password, everybody shares one list."""
    key = _key(examiner)
    return _decode(index.read_records(NAMESPACE, [key]).get(key)).searches


def save_search(
    index: Index, examiner: str | None, request: SearchRequest, name: str, total: int, uses: Sequence[int]
) -> SavedSearch:
    """Saving the same search again only renews its name and its count."""
    if len(name) > MAX_NAME_LENGTH:
        raise InvalidInputError("A saved search's name can have at most 100 characters.")
    search = request.model_copy(update={"page": 1, "size": SearchRequest().size})
    now = datetime.now(UTC).replace(microsecond=0)

    def add(saved: _Saved) -> None:
        for same in saved.searches:
            if same.search.model_dump() == search.model_dump():
                same.name, same.total, same.time = name.strip() or same.name, total, now
                return
        if len(saved.searches) >= MAX_SAVED:
            raise InvalidInputError("You can keep at most 100 searches. Delete one first.")
        saved.last_number += 1
        saved.searches.append(
            SavedSearch(
                number=saved.last_number,
                name=name.strip(),
                search=search,
                total=total,
                time=now,
                uses=[*uses],
            )
        )

    searches = _update(index, _key(examiner), add).searches
    return next(each for each in searches if each.search.model_dump() == search.model_dump())


def delete_search(index: Index, examiner: str | None, number: int) -> None:
    def delete(saved: _Saved) -> None:
        if any(number in each.uses for each in saved.searches):
            raise InvalidInputError("Another saved search uses this one. Delete that one first.")
        saved.searches = [each for each in saved.searches if each.number != number]

    _update(index, _key(examiner), delete)


def erase_searches(index: Index, events: Sequence[Event]) -> None:
    """Delete every search that names one of these documents or quotes it, and those built on that."""
    keys = {
        invention_key(number) for event in events for number in (event.id, event.application_number) if number
    }
    texts = [
        " ".join(tokens_of(text))
        for event in events
        for text in (event.title, event.abstract, *event.claims, *(each.text for each in event.description))
    ]

    def is_trace(search: SearchRequest) -> bool:
        text = plain(search.q)
        named = [search.against, text, *numbers_typed(text), *re.split(r'[ :;()"]+', text)]
        if any(keys.intersection(publication_keys(number)) for number in named if number):
            return True
        tokens = tokens_of(claim_body(search.q))
        return len(tokens) >= _QUOTED_TOKENS and any(
            " ".join(tokens[:_QUOTED_TOKENS]) in text for text in texts
        )

    def erase(saved: _Saved) -> None:
        gone: set[int] = set()
        for each in saved.searches:
            if is_trace(each.search) or gone.intersection(each.uses):
                gone.add(each.number)
        saved.searches = [each for each in saved.searches if each.number not in gone]

    for key, record in index.read_records(NAMESPACE).items():
        if any(is_trace(each.search) for each in _decode(record).searches):
            _update(index, key, erase)


def _key(examiner: str | None) -> str:
    return hashlib.sha256((examiner or "").encode()).hexdigest()


def _update(index: Index, key: str, change: Callable[[_Saved], None]) -> _Saved:
    for _ in range(MOST_ROUNDS):
        record = index.read_records(NAMESPACE, [key]).get(key)
        saved = _decode(record)
        change(saved)
        if index.write_record(
            NAMESPACE, key, Record(saved.model_dump_json(), record.version if record else None)
        ):
            return saved
    raise UnavailableError("Your saved searches are being changed in another window. Try again.")


def _decode(record: Record | None) -> _Saved:
    if record is None:
        return _Saved()
    fields = json.loads(record.body)
    if fields.get("format") != FORMAT:
        raise FormatError("The saved searches have a format that this patsift cannot read: upgrade it.")
    return _Saved.model_validate(fields)
