"""Tell which document translates which by what they say, where their names do not."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import regex

from nmt.alignment.sentences import Sentence, align_sentences

Document = Sequence[Sentence]

_WORD = regex.compile(r"\d+|[\p{Latin}\p{M}]+|[^\W\d\p{Latin}]+")
_CANDIDATES = 3  # for each source; only these are aligned
_OPENING = 300  # sentences of each, which are enough to tell
_LEAST_SHARE = 0.5  # of both documents that is paired; any two pages of a site share their menus
_WEIGHT_OF_SHAPE = 0.3  # against that of shared words, which say more where there are any


def pair_by_content(
    sources: Sequence[Document], targets: Sequence[Document]
) -> list[tuple[int, int]]:
    """Return the indices of each source and its translation. Any document may have none."""
    likeness = _likeness(sources, targets)
    candidates = [
        (source, target)
        for source, row in enumerate(likeness)
        for target in sorted(range(len(row)), key=row.__getitem__, reverse=True)[:_CANDIDATES]
    ]
    sources, targets = ([each[:_OPENING] for each in side] for side in (sources, targets))
    alignments = align_sentences([(sources[i], targets[j]) for i, j in candidates])
    ranked = []
    for (i, j), alignment in zip(candidates, alignments, strict=True):
        pairs = (bead for bead in alignment.beads if bead.sources and bead.targets)
        paired = sum(bead.score * (len(bead.sources) + len(bead.targets)) for bead in pairs)
        share = paired / max(len(sources[i]) + len(targets[j]), 1)
        if alignment.is_related and share >= _LEAST_SHARE:
            ranked.append((share + likeness[i][j], i, j))
    chosen: dict[int, int] = {}
    for _, i, j in sorted(ranked, reverse=True):
        if i not in chosen and j not in chosen.values():
            chosen[i] = j
    return sorted(chosen.items())


def _likeness(sources: Sequence[Document], targets: Sequence[Document]) -> list[list[float]]:
    """Compare each with each by the rare words and numbers that they share, and by their shapes."""
    words = [[_words(document) for document in side] for side in (sources, targets)]
    left, right = (Counter(word for each in side for word in each) for side in words)
    weights = {word: 1 / (left[word] * right[word]) for word in left if word in right}
    sizes = [[sum(weights.get(word, 0) for word in each) for each in side] for side in words]
    holders = defaultdict(list)
    for index, each in enumerate(words[1]):
        for word in each:
            holders[word].append(index)
    shapes = [_shapes(side) for side in (sources, targets)]
    rows = []
    for index, each in enumerate(words[0]):
        row = [-_WEIGHT_OF_SHAPE * math.dist(shapes[0][index], shape) for shape in shapes[1]]
        for word in each:
            for other in holders[word]:
                row[other] += weights[word] / math.sqrt(sizes[0][index] * sizes[1][other])
        rows.append(row)
    return rows


def _words(document: Document) -> list[str]:
    found = (word for sentence in document for word in _WORD.findall(sentence.text.casefold()))
    return list(dict.fromkeys(found))


def _shapes(documents: Sequence[Document]) -> list[tuple[float, ...]]:
    """Return the logarithms of each document's sentences, paragraphs and length."""
    lengths = [sum(len(sentence.text) for sentence in each) for each in documents]
    usual = sum(lengths) / max(sum(map(len, documents)), 1) or 1  # which differs between languages
    return [
        (*map(math.log1p, (len(each), sum(s.opens_paragraph for s in each), length / usual)),)
        for each, length in zip(documents, lengths, strict=True)
    ]
