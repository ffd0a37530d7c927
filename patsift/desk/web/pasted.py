"""Long queries stay out of URLs: a pasted claim is often unpublished, and URLs reach histories and logs."""

import secrets
import threading
from collections import OrderedDict

MAX_QUERY_LENGTH_IN_URL = 60
_MAX_TEXTS = 2_000


class PastedTexts:
    """The most recently used texts, in memory only, each under a random token."""

    def __init__(self) -> None:
        self._texts: OrderedDict[str, str] = OrderedDict()
        self._lock = threading.Lock()

    def keep(self, text: str) -> str:
        token = secrets.token_urlsafe(12)
        with self._lock:
            self._texts[token] = text
            if len(self._texts) > _MAX_TEXTS:
                self._texts.popitem(last=False)
        return token

    def recall(self, token: str) -> str | None:
        with self._lock:
            if token in self._texts:
                self._texts.move_to_end(token)
            return self._texts.get(token)
