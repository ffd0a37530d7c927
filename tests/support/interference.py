"""A real index, with a crash or a rival worker at a chosen moment."""

READS = ("get", "search", "browse", "scan", "read_records", "sample_records")
WRITES = ("write", "write_record", "put_records", "delete_records")


class KilledError(Exception):
    """Stands for kill -9: nothing after it runs."""


class Interfering:
    """Passes every call on to the index, and runs `interfere` once, just before call number `at`."""

    def __init__(self, index, at, interfere, calls=(*READS, *WRITES)):
        self._index, self._left, self._interfere, self._calls = index, at, interfere, calls

    @property
    def interfered(self):
        return self._left < 0

    def __getattr__(self, name):
        if name in self._calls:
            self._left -= 1
            if self._left == -1:
                self._interfere()
        return getattr(self._index, name)


def dying(index, after_writes):
    """An index whose process is killed between two writes."""

    def kill():
        raise KilledError

    return Interfering(index, after_writes, kill, calls=WRITES)
