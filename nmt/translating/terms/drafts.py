"""Put terms into the model's first translation, each in the form that the model finds likeliest.

Such a draft is never given to a user, since words further off may not agree. It shows the next
search where each term belongs, and what it will cost.
"""

from collections.abc import Sequence
from typing import NamedTuple

from nmt.text.articles import agreeing_words, forms_after
from nmt.text.inflection import compounds_of, plurals_of
from nmt.text.normalisation import to_capitals
from nmt.translating.terms.matching import Wanted, can_be_in_compound
from nmt.translating.terms.own_words import OwnWords, tokens_between
from nmt.translating.terms.writer import TermWriter

_FOR_ANOTHER_FORM = 1.0  # log-probability: a plural is seldom spelled as its singular is
# An article's own score tells its case. It is taken with the term shown in the source, or it would
# favour the gender of the model's own noun.
_WEIGHT_OF_ARTICLE = 0.75
_MOST_BETWEEN = 1  # tokens, between the words for two terms of a compound: a hyphen, or an "of"
_MOST_ARTICLE_TOKENS = 12  # with the adjectives after it


class Slot(NamedTuple):
    """A place in the first translation, and the term or the compound of terms that goes there."""

    numbers: tuple[int, ...]  # of the terms, in the source's order
    own: OwnWords
    term: Wanted
    follows_a_term: bool = False  # in the source, with only a space between
    article: str = ""  # with any adjectives and any space, in place of the tokens before `own`
    article_tokens: int = 0  # how many of those it replaces


class Article(NamedTuple):
    places: range  # of its tokens in a draft
    replaced: list[int]  # the model's own


class Draft(NamedTuple):
    tokens: list[int]
    articles: list[Article]  # of each slot


def write_draft(writer: TermWriter, tokens: list[int], slots: Sequence[Slot]) -> Draft:
    """Return a translation with terms in place of the model's own words, and no other change."""
    draft, articles, done = list[int](), [], 0
    for slot in sorted(slots, key=lambda slot: slot.own.start):
        own, text = slot.own, slot.term.text
        if own.start >= done:
            text = slot.article + writer.join(own.modifier, text)
            draft += tokens[done : own.start - slot.article_tokens]
        if not draft and writer.tokenizer.decode(tokens)[:1].isupper():
            text = to_capitals(text[0], writer.language) + text[1:]
        places = range(len(draft), len(draft) + len(writer.encode(slot.article.strip())))
        articles.append(Article(places, tokens[own.start - slot.article_tokens : own.start]))
        draft += writer.encode(text)
        done = max(done, own.end)
    return Draft(draft + tokens[done:], articles)


def choose_forms(
    writer: TermWriter, source: list[int], tokens: list[int], slots: Sequence[Slot]
) -> list[Slot]:
    """Join the terms that make a compound, and put each in the plural if its source is."""

    def likeliest(slot: Slot, bonuses: dict[str, float]) -> Slot:
        options = {text: slot._replace(term=slot.term._replace(text=text)) for text in bonuses}

        def score(text: str) -> float:
            draft = write_draft(writer, tokens, [options[text]]).tokens
            return sum(writer.scores(source, draft)) + bonuses[text]

        return options[max(options, key=score)]

    joined: list[Slot] = []
    for slot in slots:
        if not (joined and _make_compound(joined[-1], slot, writer.language)):
            joined.append(slot)
            continue
        first = joined.pop()
        compounds = compounds_of(first.term.text, slot.term.text, writer.language)
        compound = Slot(
            first.numbers + slot.numbers,
            OwnWords(
                min(first.own.start, slot.own.start),
                max(first.own.end, slot.own.end),
                first.own.modifier if first.own.start <= slot.own.start else "",
            ),
            slot.term._replace(may_end_compound=first.term.may_end_compound),
        )
        joined.append(likeliest(compound, dict.fromkeys(compounds, 0.0)))
    for index, slot in enumerate(joined):
        if slot.term.is_inflected and (plurals := plurals_of(slot.term.text, writer.language)):
            bonuses = dict.fromkeys(plurals, _FOR_ANOTHER_FORM) | {slot.term.text: 0.0}
            settled = slot._replace(term=slot.term._replace(is_inflected=False))
            joined[index] = likeliest(settled, bonuses)
    return joined


def choose_article(
    writer: TermWriter,
    sources: tuple[list[int], list[int]],
    tokens: list[int],
    slot: Slot,
    others: Sequence[Slot],
    keep_own: bool,
) -> Slot:
    """Return the slot with the form of its article after which the term is likeliest.

    `sources` has the source as it is, and with the terms shown in it.
    """
    end = slot.own.start
    taken = (each.own.end for each in others if each is not slot and each.own.start <= end)
    free = max([0, end - _MOST_ARTICLE_TOKENS, *taken])
    before = writer.tokenizer.decode(tokens[free:end]).strip()
    forms = agreeing_words(before if before.endswith("'") else before + " ", writer.language)
    starts = (at for at in range(free, end) if writer.starts_word(tokens, at))
    written = {writer.tokenizer.decode(tokens[at:end]).strip(): at for at in starts}
    if not forms or (start := written.get(forms[0].strip())) is None:
        return slot
    if keep_own:
        return slot._replace(article=forms[0], article_tokens=end - start)
    options = [
        slot._replace(article=form, article_tokens=end - start, term=slot.term._replace(text=text))
        for form in forms
        for text in forms_after(form, slot.term.text, writer.language)
    ]
    drafts = [write_draft(writer, tokens, [option]) for option in options]
    targets = [[*draft.tokens, writer.tokenizer.end] for draft in drafts]
    plain, shown = (writer.engine.score([source] * len(targets), targets) for source in sources)

    def score(at: int) -> float:
        noun = drafts[at].articles[0].places.stop
        return _WEIGHT_OF_ARTICLE * sum(shown[at][:noun]) + sum(plain[at][noun:] + shown[at][noun:])

    return options[max(range(len(options)), key=score)]._replace(term=slot.term)


def _make_compound(first: Slot, second: Slot, language: str | None) -> bool:
    """Return whether two terms are next to each other on both sides, and can be one word."""
    return (
        second.follows_a_term
        and first.numbers[-1] + 1 == second.numbers[0]
        and tokens_between(first.own, second.own) <= _MOST_BETWEEN
        and first.term.may_begin_compound
        and second.term.may_end_compound
        and all(
            can_be_in_compound(each.term.text.replace("-", ""), language)
            for each in (first, second)
        )
    )
