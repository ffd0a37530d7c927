"""Every known fault of real exports, through `patsift load`."""

import json
from contextlib import closing

from patsift.readers import read_events
from schemas.event import Event
from schemas.patents.claims import claim_body, independent_claims
from schemas.patents.numbers import application_key, invention_key
from schemas.settings import Settings
from search import open_index
from search.storage.revisions import current


def holds(event, name, value):
    if name == "same_invention_as":
        return invention_key(event.id) == invention_key(value)
    if name.endswith("same_application_as"):
        same = application_key(event.application_number, id=event.id) == application_key(value)
        return same != name.startswith("not")
    if name == "cited_same_invention_as":
        return list(map(invention_key, event.cited)) == list(map(invention_key, value))
    found = event.model_dump(mode="json") | {
        "claims": len(event.claims),
        "independent": [
            n for n, c in enumerate(event.claims, 1) if claim_body(c) in independent_claims(event.claims)
        ],
        "first_claim_body": claim_body("".join(event.claims[:1])),
    }
    return found[name] == value


def test_each_known_fault_of_real_exports_loads_with_its_right_values(patsift, shared_data):
    folder = shared_data.parent / "faults"
    expected = json.loads((folder / "expected.json").read_bytes())
    _, _, err = patsift("load", *(str(folder / name) for name in expected))
    assert "1 bad, named above" in err  # The download that was cut short.
    wrong = []
    with closing(open_index(Settings())) as index:
        for name, case in expected.items():
            ids = [record.id for record in read_events(folder / name) if isinstance(record, Event)]
            assert len(ids) == len(case["right"]), name
            for id, right in zip(ids, case["right"], strict=True):
                event = current(index, id).event
                wrong += [(name, id, key) for key, value in right.items() if not holds(event, key, value)]
    assert not wrong
