"""On PYTHONPATH, this makes the worker's encoder fail on two marked texts, as a faulty library would.

It also makes each refresh crash while PATSIFT_HOME holds a file named refresh-crashes. No known input does
either, and patsift itself holds no hook for it.
"""

import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

if "--billiard-fork" in sys.orig_argv:
    from models.encoder import Encoder
    from tasks.pipeline import Pipeline

    embed, refresh = Encoder.embed, Pipeline.refresh

    def faulty_embed(self: Encoder, texts: Sequence[str], *arguments: Any, **options: Any) -> Any:
        for text in texts:
            if "crashestheworker" in text:
                os.kill(os.getpid(), signal.SIGKILL)
            if "raisesanerror" in text:
                raise RuntimeError(f"cannot encode {text}")
        return embed(self, texts, *arguments, **options)

    def faulty_refresh(self: Pipeline, *arguments: Any, **options: Any) -> int:
        if Path(os.environ["PATSIFT_HOME"], "refresh-crashes").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        return refresh(self, *arguments, **options)

    Encoder.embed = faulty_embed  # type: ignore[method-assign]
    Pipeline.refresh = faulty_refresh  # type: ignore[method-assign]
