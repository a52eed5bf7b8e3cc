"""What is asked of a run over files, and the report of what it did."""

from dataclasses import dataclass, field

from nmt.files.quote import Quote
from nmt.formats.core.format import Format
from nmt.search.hypotheses import DEFAULT_BEAM
from nmt.system.encodings import DEFAULT_ENCODING

UNSURE_SCORE = -0.75


@dataclass(frozen=True)
class FileOptions:
    """How to read the files, search, and write: plain translations, or JSON objects."""

    beam: int = DEFAULT_BEAM
    n_best: int | None = None
    as_json: bool = False
    encoding: str = DEFAULT_ENCODING
    format: Format | None = None  # overrules each file's extension
    update: bool = False  # translate only what is new or has changed
    dry_run: bool = False


@dataclass
class FileReport:
    """What `Translator.translate_file` did, or would do. Files are named by their sources."""

    translated: list[str] = field(default_factory=list)
    copied: list[str] = field(default_factory=list)  # as they were, since they hold no known format
    failed: dict[str, str] = field(default_factory=dict)  # with the reason for each
    warnings: int = 0
    texts: int = 0  # the lines or messages that the model translated
    unsure: int = 0  # those of them whose score is under `UNSURE_SCORE`
    unchanged: list[str] = field(default_factory=list)  # whose outputs `update` left as they were
    backups: list[str] = field(default_factory=list)  # the copies kept of replaced outputs
    untranslated: int = 0  # texts with words that came out as they went in
    quote: Quote = field(default_factory=Quote)  # what a dry run would translate
    review_rows: int = 0  # the sentences in the review that was written
