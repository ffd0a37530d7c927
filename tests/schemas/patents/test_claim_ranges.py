import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.errors import InvalidInputError
from schemas.patents.claim_ranges import read_claim_ranges, write_claim_ranges


@given(st.sets(st.integers(1, 30)))
def test_written_ranges_read_back(numbers):
    assert read_claim_ranges(write_claim_ranges(numbers)) == sorted(numbers)


@pytest.mark.parametrize("typed", ["1-3, 5", "１－３，５", "1至3、5", "5 1 – 3", "1 to 3 and 5", "1,2,3;5,"])
def test_ranges_as_people_type_them(typed):
    assert write_claim_ranges(read_claim_ranges(typed)) == "1-3, 5"


@pytest.mark.parametrize("typed", ["3-1", "0", "1-", "1.5", "all", "1-99999"])
def test_other_text_is_refused(typed):
    with pytest.raises(InvalidInputError):
        read_claim_ranges(typed)
