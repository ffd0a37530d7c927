"""Where a description states the invention's advantages. Read only if the abstract states none."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from models.effects.space import FoundEffects
from schemas.effects import EffectPassage, Span
from schemas.patents.description import Paragraph, paragraph_labels

MAX_EXCERPT_LENGTH = 3000
# After "has the following advantages:", this many paragraphs are taken as the list.
_LISTED_PARAGRAPHS = 5

# These sections describe other people's work, or only point to the figures.
_SKIPPED_HEADING = re.compile(
    r"background|(?:prior|related) art|drawings|figures|reference|field|背景|现有技术|附图|领域",
    re.IGNORECASE,
)
_EFFECT_HEADING = re.compile(
    r"^\W*(?:advantage|(?:beneficial |technical )?effects?(?: of (?:the )?(?:invention|disclosure))?\W*$)"
    r"|(?:有益|技术|发明的?|实用新型的?)效果",
    re.IGNORECASE,
)
_SUMMARY_HEADING = re.compile(
    r"summary|objects? of|disclosure of|(?:发明|实用新型)的?(?:内容|概述|目的)", re.IGNORECASE
)
_ANNOUNCEMENT = re.compile(
    r"\b(?:[Aa]dvantages? of (?:the|this) (?:present )?(?:invention|disclosure)"
    r"|following (?:advantages|benefits|(?:\w+ )?effects))"
    r"|(?:有益|积极|技术)效果|优点(?:是|在于|[:：])|[如以]下优点|[与和]现有技术相比"
)
# "Other objects and advantages of the invention will become apparent from the drawings."
_BOILERPLATE = re.compile(
    r"apparent|underst[ao]|appreciated|set forth|described|drawings|appended"
    r"|(?:detailed|following) description|清楚|更加?明显|显而易见|易懂|附图|赘述"
)
# A summary often opens with what is wrong with earlier work, in the same words as an effect.
_PROBLEM = re.compile(r"However|Unfortunately|[Cc]onventional|[Tt]raditional|problem|need for|然而|但是|缺点")


class Excerpt(NamedTuple):
    """Some paragraphs, one a line, which are read like an abstract."""

    text: str
    sources: list[EffectPassage]
    """Each paragraph, with its span in `text`."""

    def locate(self, found: FoundEffects) -> FoundEffects:
        """Turn offsets into `text` into passages of the description."""
        mentions = [
            mention._replace(spans=[], passages=[self._passage(span) for span in mention.spans])
            for mention in found.mentions
        ]
        return FoundEffects([], mentions)

    def _passage(self, span: Span) -> EffectPassage:
        source = next(source for source in self.sources if span[0] < source.span[1])
        start = source.span[0]
        return EffectPassage(paragraph=source.paragraph, span=(span[0] - start, span[1] - start))


def advantages_in(description: Sequence[Paragraph]) -> Excerpt:
    """A section on effects, else the paragraphs that announce advantages, else the summary."""
    headings = {paragraph.heading for paragraph in description}
    on_effects = {heading for heading in headings if _EFFECT_HEADING.search(heading)}
    skipped = {heading for heading in headings if _SKIPPED_HEADING.search(heading)}
    summaries = {heading for heading in headings - skipped if _SUMMARY_HEADING.search(heading)}
    chosen = (
        [index for index, paragraph in enumerate(description) if paragraph.heading in on_effects]
        or sorted(set(_announced(description, skipped)))
        or [
            index
            for index, paragraph in enumerate(description)
            if paragraph.heading in summaries
            and not (_BOILERPLATE.search(paragraph.text) or _PROBLEM.search(paragraph.text))
        ]
    )
    labels = paragraph_labels(description)
    text, sources = "", []
    for index in chosen:
        if len(text) >= MAX_EXCERPT_LENGTH:
            break
        start = len(text)
        text += description[index].text[: MAX_EXCERPT_LENGTH - start] + "\n"
        sources.append(EffectPassage(paragraph=labels[index], span=(start, len(text))))
    return Excerpt(text, sources)


def _announced(description: Sequence[Paragraph], skipped: set[str]) -> Iterator[int]:
    for index, paragraph in enumerate(description):
        if paragraph.heading in skipped or not (found := _ANNOUNCEMENT.search(paragraph.text)):
            continue
        if _BOILERPLATE.search(paragraph.text, max(found.start() - 80, 0), found.end() + 80):
            continue
        if not paragraph.text.rstrip().endswith((":", "：")):
            yield index
            continue
        for later in range(index + 1, min(index + 1 + _LISTED_PARAGRAPHS, len(description))):
            if description[later].heading == paragraph.heading:
                yield later
