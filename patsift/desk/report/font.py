"""A small TrueType font with just the characters of one report.

Noto Sans CJK has PostScript outlines, which some PDF readers cannot search or copy from. It also has
65,000 glyphs, which would be slow to load for every report.
"""

import threading
from functools import cache
from pathlib import Path

from fontTools.fontBuilder import FontBuilder
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTFont
from noto_cjk_sans_otc import FONT_PATH

_SIMPLIFIED_CHINESE = 2  # Its place in the font collection.
_lock = threading.Lock()  # fontTools decodes a glyph in place when it is first drawn.


@cache
def _noto() -> TTFont:
    return TTFont(FONT_PATH, fontNumber=_SIMPLIFIED_CHINESE)


def write_font(text: str, path: Path) -> None:
    with _lock:
        noto = _noto()
        all_names, outlines = noto.getBestCmap(), noto.getGlyphSet()
        names = {code: all_names[code] for code in sorted(map(ord, set(text))) if code in all_names}
        glyphs = {}
        for name in (".notdef", *names.values()):
            pen = TTGlyphPen(None)
            outlines[name].draw(Cu2QuPen(pen, max_err=1, reverse_direction=True))
            glyphs[name] = pen.glyph()
        builder = FontBuilder(noto["head"].unitsPerEm)
        builder.setupGlyphOrder(list(glyphs))
        builder.setupCharacterMap(names)
        builder.setupGlyf(glyphs)
        builder.setupHorizontalMetrics({name: noto["hmtx"][name] for name in glyphs})
        builder.setupHorizontalHeader(ascent=noto["hhea"].ascent, descent=noto["hhea"].descent)
        notice = noto["name"].getDebugName(0)
    builder.setupNameTable({"familyName": "Report Sans", "styleName": "Regular", "copyright": notice})
    builder.setupOS2(fsType=0)
    builder.setupPost()
    builder.save(path)
