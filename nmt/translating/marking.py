"""Mark what a model is not to see as it stands: in a new text, and alike in a memory's pair."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from nmt.spans.codes import protect_codes
from nmt.spans.counts import add_counts
from nmt.spans.foreign import protect_foreign_words
from nmt.spans.icu import move_sentence_into_branches
from nmt.spans.kept import KeptText
from nmt.spans.marked import Marked, Role
from nmt.spans.respelling import read_marked
from nmt.spans.syntaxes import MESSAGE_FORMATS
from nmt.spans.touching import protect_superscripts
from nmt.translating.attempts import Context
from nmt.translating.glossary import Glossary, has_terms


@dataclass(frozen=True)
class Marker:
    context: Context
    glossary: Glossary | None
    kept: KeptText | None
    is_letter: Callable[[str], bool]  # whether the source language spells with a sign

    def mark(self, text: Marked, with_terms: bool = True) -> Marked:
        """Return a text, which has its format's spans, with all the others."""
        if syntax := text.syntax:
            text = replace(text, text=syntax.unescape(text.text))
            text = move_sentence_into_branches(text) if syntax in MESSAGE_FORMATS else text
        text = self.kept.mark_matches(text) if self.kept else text
        text = read_marked(text, self.context.spellings.source)
        text = self.glossary.mark_terms(text) if self.glossary and with_terms else text
        text = protect_superscripts(text, self.is_letter)
        text = add_counts(protect_codes(text, self.is_letter))
        return protect_foreign_words(text, self.context.tokenizer.knows)

    def follows_rules(self, source: Marked, target: Marked) -> bool:
        """Return whether a translation has the glossary's terms, and what is to be kept."""
        kept = self.kept.mark_matches(source).spans if self.kept else ()
        marked = self.glossary.mark_terms(source).spans if self.glossary else ()
        terms, text = [span for span in marked if span.role is Role.TERM], target.render()
        read, language = self.context.spellings.target.read(text), self.context.target_language
        return all(span.text in text for span in kept) and has_terms(read, terms, language)
