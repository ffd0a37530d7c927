"""What the filters on words mean, written as plainly as possible. Both indexes must agree with it."""

from schemas.text.tokens import tokens_of
from search.filters import TERMS, AllOf, AnyOf, Followed, Not, OneOf, Phrase


def passes(document, where):
    match where:
        case AllOf(parts):
            return all(passes(document, part) for part in parts)
        case AnyOf(parts):
            return any(passes(document, part) for part in parts)
        case Not(part):
            return not passes(document, part)
        case OneOf(field, values):
            held = " ".join(document.terms).split() if field == TERMS else document.fields()[field]
            return bool(set(held) & set(values))
        case Phrase(field, words):
            return any(starts(words, tokens_of(text)) for text in document.texts()[field])
        case Followed(field, first, second, gap):
            return any(
                0 <= later - start - len(first) <= gap
                for tokens in map(tokens_of, document.texts()[field])
                for start in starts(first, tokens)
                for later in starts(second, tokens)
            )
    raise NotImplementedError(where)


def starts(words, tokens):
    return [
        start
        for start in range(len(tokens) - len(words) + 1)
        if all(
            token in word.tokens or token.startswith(word.prefixes)
            for word, token in zip(words, tokens[start:], strict=False)
        )
    ]
