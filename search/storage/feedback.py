"""Stores feedback and searches apart from the documents, so that reprocessing cannot change them."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import BaseModel

from schemas.errors import FormatError, InvalidInputError, UnavailableError
from schemas.feedback import Change, Feedback, SearchHistory
from schemas.patents.numbers import document_key
from search.index import Index, Record
from search.storage.applications import same_application
from search.storage.revisions import read_states
from search.storage.writing import MOST_ROUNDS

FORMAT = 2
MAX_RECORD_LENGTH = 8_000_000


class MarkedIn(BaseModel):
    """The filings whose feedback speaks of a pending one, so that its withdrawal need not read them all."""

    id: str
    filings: list[str] = []


T = TypeVar("T", Feedback, SearchHistory, MarkedIn)


@dataclass(frozen=True)
class FilingRecords(Generic[T]):
    """One record for each filing. A filing and its publication under another number share theirs."""

    index: Index
    namespace: str
    model: type[T]

    def read(self, filing_id: str) -> T:
        return self.decode(self._find(document_key(filing_id))[1], filing_id)

    def update(self, filing_id: str, change: Callable[[T], object]) -> T:
        key, _ = self._find(document_key(filing_id))
        return self.update_key(key, change).model_copy(update={"id": filing_id})

    def update_key(self, key: str, change: Callable[[T], object]) -> T:
        """Apply `change` to the stored record, again after each conflict."""
        for _ in range(MOST_ROUNDS):
            record = self.index.read_records(self.namespace, [key]).get(key)
            value = self.decode(record, key)
            before = _encode(value)
            change(value)
            if (body := _encode(value)) == before:
                return value
            if len(body) > max(MAX_RECORD_LENGTH, len(before)):
                raise InvalidInputError(
                    "This filing's marks and their history have reached 8,000,000 characters."
                )
            if self.index.write_record(self.namespace, key, Record(body, record.version if record else None)):
                return value
        raise UnavailableError("Others are changing this filing's feedback. Save again.")

    def read_keys(self, keys: Iterable[str] | None = None) -> dict[str, T]:
        """The records under exactly these keys, or all of them."""
        records = self.index.read_records(self.namespace, None if keys is None else list(keys))
        return {key: self.decode(record, key) for key, record in records.items()}

    def move(self, old_key: str, new_key: str) -> None:
        """A record that is already under the new key stays, and so then does the old one."""
        for record in self.index.read_records(self.namespace, [old_key]).values():
            if self.index.write_record(self.namespace, new_key, Record(record.body)):
                self.index.delete_records(self.namespace, {old_key: record.version})

    def delete(self, keys: Iterable[str]) -> None:
        self.index.delete_records(self.namespace, dict.fromkeys(keys))

    def decode(self, record: Record | None, filing_id: str) -> T:
        fields = json.loads(record.body) if record else {"format": FORMAT}
        if fields.get("format") not in (1, FORMAT):
            raise FormatError("The stored feedback has a format that this patsift cannot read: upgrade it.")
        value = self.model.model_validate(fields | {"id": filing_id})
        if fields["format"] == 1 and isinstance(value, Feedback):
            # Format 1 kept no history, so its marks become the first entries.
            for mark in value.marks:
                value.record(Change(action="mark", id=mark.id, mark=mark.model_copy(), signed=mark.signed))
        return value

    def _find(self, key: str) -> tuple[str, Record | None]:
        if record := self.index.read_records(self.namespace, [key]).get(key):
            return key, record
        state = read_states(self.index, [key])[key]
        if document := state.published or state.examiner_view:
            others = [other.key for other in same_application(self.index, [document.summary])[key]]
            if records := self.index.read_records(self.namespace, others):
                return min(records), records[min(records)]
        return key, None


def _encode(value: BaseModel) -> str:
    fields = value.model_dump(mode="json", exclude={"id"}, exclude_defaults=True)
    return json.dumps({"format": FORMAT, **fields}, ensure_ascii=False)


def feedback_records(index: Index) -> FilingRecords[Feedback]:
    return FilingRecords(index, "feedback", Feedback)


def search_records(index: Index) -> FilingRecords[SearchHistory]:
    return FilingRecords(index, "search_history", SearchHistory)


def marked_in_records(index: Index) -> FilingRecords[MarkedIn]:
    return FilingRecords(index, "marked_in", MarkedIn)
