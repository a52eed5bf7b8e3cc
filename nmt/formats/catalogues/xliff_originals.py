"""Prepare XLIFF whose text to translate is not just its source: a template, or an ICU plural."""

from bisect import bisect_left
from collections.abc import Iterator

from nmt.formats.catalogues.xliff_segments import (
    ORIGINAL_1,
    ORIGINAL_2,
    Segment,
    is_blank,
    is_phrase,
    is_version_2,
    name_target_language,
    stated_languages,
    target_place,
    words_of,
)
from nmt.formats.core.edits import Edit
from nmt.formats.core.plurals import adapt_branches
from nmt.formats.core.source import Source
from nmt.formats.core.xml_tree import Element, attribute_edit
from nmt.text.languages import same_language


def reshaping_edits(source: Source, root: Element, segments: list[Segment]) -> Iterator[Edit]:
    """Put the text to translate into a marked target, wherever it may differ from the source."""
    for segment in segments:
        segment.require_source()
    if not source.target_language:
        return
    starts = [segment.element.start for segment in segments]
    for file in [root] if is_version_2(root) else root.children("file"):
        language, stated = stated_languages(file.attributes)
        language = language or source.language or "und"
        own = segments[bisect_left(starts, file.start) : bisect_left(starts, file.end)]
        own = [each for each in own if each.is_open]
        filled = [each for each in own if each.target and not is_blank(each.target)]
        is_template = False
        if not same_language(language, source.target_language):
            if is_template := bool(stated and same_language(stated, language)):
                yield name_target_language(file, source.target_tag)
            elif all(each.is_unmarked_copy for each in filled):
                is_template = any(map(is_phrase, filled))
        for each in own:
            yield from _original_edits(each, is_template)


def _original_edits(segment: Segment, is_template: bool) -> Iterator[Edit]:
    """A template's target has the original text; and an ICU plural needs the target's forms."""
    source, target, original = segment.source, segment.target, segment.original
    is_empty = not target or is_blank(target)
    in_target = target if is_template and not is_empty else None
    text = segment.value(in_target or original).text
    is_whole = original.name == "source" and (is_empty or is_template or not segment.is_begun)
    is_lacking = is_empty or in_target or (target and words_of(target) == words_of(original))
    adapted = adapt_branches(source, original.start, text) if is_whole and is_lacking else text
    if not in_target and adapted == text:
        return
    is_segment = segment.element.name == "segment"
    if is_segment:
        yield attribute_edit(segment.element, ORIGINAL_2)
    start, end, opening, closing = target_place(
        segment, original, target, {} if is_segment else ORIGINAL_1
    )
    yield Edit.fixed(start, end, opening + adapted + closing)
