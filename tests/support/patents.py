"""A made-up back file that is large and regular enough to train on."""

import random
from itertools import product

from schemas.event import Event

_WORDS = ["".join(letters) for letters in product("bdgkp", "aou", "lmnr", "aou", "kptx")]


def synthetic_patents(count=160):
    """Each main group has words of its own, and each patent cites an earlier one of its group."""
    generator = random.Random(0)

    def text(group, length):
        own, common = _WORDS[group * 25 : group * 25 + 25], _WORDS[-80:]
        return " ".join(generator.choice(generator.choice([own, common, common])) for _ in range(length))

    return [
        Event(
            id=f"SYN-{number}",
            title=text(number % 8, 4),
            abstract=text(number % 8, 25),
            claims=[f"1. A {text(number % 8, 15)}."] if number % 3 else [],
            ipc=[f"A01B{number % 8 + 1}/02"],
            cited=[f"SYN-{number - 8}"] if number >= 8 else [],
        )
        for number in range(count)
    ]
