"""Turn a dictionary's entry into pairs of plain words: one for each sense, with no notes."""

import html
from itertools import product

import regex

from nmt.formats.corpora.pairs import Pair
from nmt.text.scripts import has_letters

_MOST_WORDS_BETWEEN_COMMAS = 3  # in a list of synonyms

# Abbreviations of English, Spanish, Portuguese and French dictionaries.
_ABBREVIATIONS = """
    n v a s m f vb vt vi vr tr intr itr refl prnl nm nf sm sf adj adv sust subst pron prep posp
    postp conj interj intj art det num part aux pl sg sing masc fem loc expr fig fam coloq
"""
_PARTS_OF_SPEECH = """
    noun verb adjective adverb pronoun preposition postposition conjunction interjection article
    numeral particle determiner phrase propn adp nombre sustantivo substantivo verbo adjetivo
    adverbio advérbio pronombre pronome preposición posposición conjunción interjección partícula
    nom verbe adjectif adverbe pronom transitive intransitive transitivo intransitivo proper
"""
# The usual glosses of grammar, as in the Leipzig Glossing Rules.
_GRAMMAR = """
    ABL ABS ACC AGR ANTIP APPL ART AUX BEN CAUS CL CLF COM COMP COMPL COND COP CVB DAT DECL DEF DEM
    DET DIM DIST DISTR DU DUR EMPH ERG EVID EXCL F FOC FUT GEN HAB IMP INCL IND INDF INF INS INST
    INTR IPFV IRR LOC M NEG NMLZ NOM OBJ OBL PASS PAST PFV PL POS POSS PRED PRES PRF PROG PROH PROX
    PRS PST PTCP PURP Q QUOT RECP REFL REL RES SBJ SBJV SG SUBJ TOP TR VOC
"""
# Beside a comma, these make a phrase, such as "yes, please", and not a list.
_INTERJECTIONS = regex.compile(
    r"(?i)yes|no|oh|well|hello|please|thanks|thank you|sorry|sir|sí|hola|adiós|por favor|gracias"
    r"|señora?|buen[oa]s (?:días|tardes|noches)|sim|não|olá|obrigad[oa]|oui|non|merci|bonjour"
    r"|ja|nein|bitte|danke"
)

_LABEL = rf"(?:{'|'.join(_ABBREVIATIONS.split())})"
_LABELS = regex.compile(
    rf"^(?:{_LABEL}[.:] ?)++(?<= )(?=\S)"  # n. house, v. tr. comer
    rf"|^(?:{'|'.join(_PARTS_OF_SPEECH.split())}): "  # noun: house
    rf"|,? (?:{_LABEL}\. ?)+$"  # casa, s.f.
    r"|,? (?:m|f|nm|nf|adj|adv|vt)$"  # casa f
)
_ONLY_LABELS = regex.compile(rf"(?:{_LABEL}\. ?)+")
_NOTE = regex.compile(r"\((?:[^()]|(?R))*+\)|\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>|（[^（）]*）")
_ENTITY, _LINE_BREAK = regex.compile(r"&#?\w+;"), regex.compile(r"(?i)<br ?/?>")
_HOMOGRAPH_NUMBER = regex.compile(r"(?<=[\p{L}\p{M}]{3})[¹²³⁴-⁹₁-₉]$")
_SENSE_NUMBER = regex.compile(r"(?<!\S)\(?(\d)(?:\)|\.(?!\d)) *")
_BETWEEN_SENSES = regex.compile(r"[;；؛\n|‖•①-⑨]|(?<!\S)[a-f]\) ")
_COMMA = regex.compile(r"(?<!\d),|,(?!\d)|[，、،]")
_OTHER_GENDER = regex.compile(r"(?<=\p{L}{3})(?:/(?:as?|os?|es?|in)|(?:/|, ?)-\p{L}{1,4})$")
_SENTENCE_END = regex.compile(r"[\p{STerm}…][\"'”’»)]*$")
_JOINED_GLOSS = regex.compile(r"[\w'’]+(?:[._][\w'’]+)+")  # go.up, 1SG.POSS
_PERSON = regex.compile(r"(?i)[123](?:sg|pl|du|s|p)(?:[aops]|incl?|excl?|poss?|su?bj|obj)?")


def sense_pairs(source: str, target: str) -> list[Pair]:
    """Return a pair for each sense: two for `casa (f.); hogar` and `house`.

    A sentence and its translation stay as they are.
    """
    source, target = _without_html(source), _without_html(target)
    if _are_sentences(source, target):
        return [(" ".join(source.split()), " ".join(target.split()))]
    sources, targets = _numbered_senses(source), _numbered_senses(target)
    is_parallel = len(sources) == len(targets)
    numbered = zip(sources, targets, strict=True) if is_parallel else product(sources, targets)
    pairs = (
        pair
        for left, right in numbered
        for one, other in product(_senses(left), _senses(right))
        for pair in product(_synonyms(one, other), _synonyms(other, one))
    )
    return list(dict.fromkeys(pairs))


def is_part_of_speech(cell: str) -> bool:
    """Return whether this is only a label such as `n.`, `v. tr.` or `Noun`."""
    words = regex.findall(r"\p{L}+", cell.lower())
    return bool(words) and {*words} <= {*_ABBREVIATIONS.split(), *_PARTS_OF_SPEECH.split()}


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text.strip()))


def _without_html(cell: str) -> str:
    """Flash cards are exported as HTML, in which the semicolon of `&nbsp;` ends no sense."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), _LINE_BREAK.sub("\n", cell))


def _are_sentences(*sides: str) -> bool:
    if any(len(_numbered_senses(side)) > 1 or _LABELS.search(side) for side in sides):
        return False
    ends = [*map(ends_sentence, sides)]
    return all(ends) or (any(ends) and all(len(side.split()) > 2 for side in sides))


def _numbered_senses(cell: str) -> list[str]:
    """Split `1. casa 2. hogar`. A lone number is part of the text in German's `1. Mai`."""
    before, *rest = _SENSE_NUMBER.split(cell)
    numbers, senses = [*map(int, rest[::2])], rest[1::2]
    is_lone = len(senses) == 1 and (before.strip() or not senses[0][:1].islower())
    if not numbers or is_lone or numbers != [*range(1, len(numbers) + 1)]:
        return [cell]
    return senses


def _senses(text: str) -> list[str]:
    parts = (" ".join(part.split()) for part in _BETWEEN_SENSES.split(_NOTE.sub("", text)))
    senses = (_LABELS.sub("", part) for part in parts if not _ONLY_LABELS.fullmatch(part))
    return [_OTHER_GENDER.sub("", sense) for sense in senses if has_letters(sense)]


def _synonyms(sense: str, translation: str) -> list[str]:
    """Split a list at its commas and slashes. The translation helps to tell it from a phrase."""
    if not ends_sentence(translation) and sense.count(".") == 1:
        sense = sense.removesuffix(".")
    parts = [part.strip() for part in _COMMA.split(sense) if part.strip()]
    if not _is_list(parts, translation):
        parts = [sense]
    if "/" not in translation:  # as it is in `input/output` and `entrada/salida`
        parts = [each for part in parts for each in _alternatives(part)]
    return [words for words in map(_plain_words, parts) if has_letters(words)]


def _is_list(parts: list[str], translation: str) -> bool:
    """In doubt it is not, since a list that is left whole is still no false translation."""
    lengths, other_length = [len(part.split()) for part in parts], len(translation.split())
    if max(lengths) > _MOST_WORDS_BETWEEN_COMMAS or _COMMA.search(translation.strip(",")):
        return False
    if any(map(_INTERJECTIONS.fullmatch, parts)):
        return False
    if other_length == 1:
        return True
    is_capitalised = parts[0][0].isupper() and not parts[-1][0].isupper()
    is_as_long_as_whole = other_length > max(2, (max(lengths) + sum(lengths)) / 2)
    return not (is_capitalised or is_as_long_as_whole)


def _alternatives(text: str) -> list[str]:
    """Split `casa/hogar` and `go up / climb`; but not `go up/down`, `km/h` or `TCP/IP`."""
    parts = text.split("/")
    are_words = all(len(part) > 1 and " " not in part and not part.isupper() for part in parts)
    return parts if are_words else text.split(" / ")


def _plain_words(sense: str) -> str:
    """Return `go up` for `go.up`, `kal` for the bound stem `kal-`, and nothing for `1SG`."""
    sense = _LABELS.sub("", sense.strip()).strip("-‐=*, ")
    words = []
    for word in _HOMOGRAPH_NUMBER.sub("", sense).split():
        is_name = word[0].isupper() and not _is_grammar(regex.split("[._]", word)[0])  # Node.js
        is_gloss = _JOINED_GLOSS.fullmatch(word) and has_letters(word) and not is_name
        pieces = regex.split("[._]", word) if is_gloss else [word]
        is_alone = is_gloss or word == sense  # "vitamin F" has no gloss in it
        words += [piece for piece in pieces if not (is_alone and _is_grammar(piece))]
    return " ".join(words)


def _is_grammar(word: str) -> bool:
    return word in _GRAMMAR.split() or bool(_PERSON.fullmatch(word))
