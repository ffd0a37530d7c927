import random
from itertools import product

import pytest

from models.disclosure.vocabulary_training import train_vocabulary
from schemas.errors import InvalidInputError
from schemas.event import Event

ENGLISH = ["".join(letters) + "k" for letters in product("bdfgmp", "aiou", "lnrstvz")]
CHINESE = [chr(0x3400 + at) for at in range(len(ENGLISH))]


def test_a_word_comes_to_lie_nearest_its_translation():
    generator, size = random.Random(0), len(ENGLISH)
    walks = [[(start + generator.randrange(12)) % size for _ in range(6)] for start in [*range(size)] * 12]
    pairs = [tuple(" ".join(words[at] for at in walk) for words in (CHINESE, ENGLISH)) for walk in walks]
    events = [Event(id=f"{at}", abstract=text) for at, pair in enumerate(pairs) for text in pair]
    vocabulary = train_vocabulary(events, pairs)
    chinese, english = (vocabulary.vectors[vocabulary.rows(words)] for words in (CHINESE, ENGLISH))
    assert ((chinese @ english.T).argmax(1) == range(size)).mean() > 0.9


def test_too_few_patents_are_refused():
    with pytest.raises(InvalidInputError, match="more Chinese patents"):
        train_vocabulary([Event(id="1", abstract="A pump.")], [("泵", "pump")])
