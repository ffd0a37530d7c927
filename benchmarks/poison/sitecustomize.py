"""On PYTHONPATH, this makes the worker's encoder fail on two marked texts, as a faulty library would.

No known text does that, and patsift itself holds no hook for it.
"""

import os
import signal
import sys
from collections.abc import Sequence
from typing import Any

if "--billiard-fork" in sys.orig_argv:
    from models.encoder import Encoder

    embed = Encoder.embed

    def faulty_embed(self: Encoder, texts: Sequence[str], *arguments: Any, **options: Any) -> Any:
        for text in texts:
            if "crashestheworker" in text:
                os.kill(os.getpid(), signal.SIGKILL)
            if "raisesanerror" in text:
                raise RuntimeError(f"cannot encode {text}")
        return embed(self, texts, *arguments, **options)

    Encoder.embed = faulty_embed  # type: ignore[method-assign]
