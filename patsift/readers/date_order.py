"""Decides whether a column writes the day or the month first."""

from collections.abc import Callable, Hashable, Iterable

from schemas.errors import InvalidInputError
from schemas.patents.dates import DATE_ORDERS, date_readings


class DateOrders:
    """For one file. It keeps only the orders that each column still allows, and never a row."""

    def __init__(self, stated: str | None = None) -> None:
        self._stated = stated
        self._allowed: dict[Hashable, set[str]] = {}
        # Goes through the whole file with this same object. A pipe has only the rows read so far.
        self.read_again: Callable[[], Iterable[object]] | None = None

    def settle(self, column: Hashable, value: object, *, in_text: bool = False) -> object:
        """The date, if `value` is one whose meaning depends on the order. Else `value`."""
        readings = date_readings(value, usual_only=not self._stated)
        if not readings:
            return value
        if self._stated:
            if self._stated not in readings:
                raise InvalidInputError(f"does not fit --date-order {self._stated}")
            return readings[self._stated]
        allowed = self._allowed.setdefault(column, set(DATE_ORDERS))
        allowed.intersection_update(readings)
        if len(days := set(readings.values())) > 1:
            if self.read_again:
                rows, self.read_again = self.read_again(), None
                for _ in rows:
                    pass
            days = {readings[order] for order in allowed}
            # Few rows have priority details, and PATENTSCOPE writes their dates as it writes the rest.
            if in_text and len(days) > 1 and "." in str(value) and {"dmy"} in self._allowed.values():
                return readings["dmy"]
        if len(days) == 1:
            return days.pop()
        cause = "no other date in its column settles" if allowed else "the dates in its column disagree on"
        options = " or ".join(f"--date-order {order}" for order in readings)
        raise InvalidInputError(f"is ambiguous: {cause} the order of day and month; give {options}")
