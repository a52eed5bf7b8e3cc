"""Keep the same sources translated into several languages, each with its own model and memory."""

import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.errors import UsageError
from nmt.files.jobs import Action, Job, plan_jobs
from nmt.files.language_paths import (
    LANGUAGE_MARK,
    fill_in_language,
    fill_in_model,
    outputs_of_any_language,
    require_path_for_each,
)
from nmt.files.options import FileReport
from nmt.formats.core.format import Holds
from nmt.formats.kinds import format_named, format_of
from nmt.search.hypotheses import DEFAULT_BEAM
from nmt.store.finding import open_model
from nmt.system.encodings import DEFAULT_ENCODING
from nmt.system.files import PathLike, Paths, as_paths
from nmt.text.languages import code_of

if TYPE_CHECKING:
    from nmt.translator import Translator

log = logging.getLogger(__name__)


class Project:
    """Load a translator for each of its `languages` in turn, and give that to `translate`."""

    def __init__(
        self,
        source: PathLike | Sequence[PathLike],
        output: PathLike,
        languages: Sequence[str] = (),
        *,
        source_language: str | None = None,
        format: str | None = None,
        update: bool = False,
        review: PathLike | None = None,
        dry_run: bool = False,
        encoding: str = DEFAULT_ENCODING,
    ) -> None:
        """The arguments are `translate_file`'s. Refuse a path that two languages would write."""
        self.sources, self.output = as_paths(source), os.fspath(output)
        self._named = [*dict.fromkeys([languages] if isinstance(languages, str) else languages)]
        self.languages: list[str | None] = [*self._named] or [None]  # None is the model's own
        self._source_language, self._encoding = source_language, encoding
        self._format = format_named(format) if format else None
        self._update, self._dry_run = update, dry_run
        self._review = None if review is None else os.fspath(review)
        if len(self._named) > 1:
            self._require_output_for_each()
        for template in self.output, self._review or "":
            require_path_for_each(template, [*filter(None, self._named)])

    def _require_output_for_each(self) -> None:
        given = (path for path in self.sources if path.exists() or path == Path("-"))
        if not all(path.is_file() or path.is_dir() for path in given):
            raise UsageError(
                "A pipe can be read only once. For several --to, save the text in a file."
            )
        is_quote = self._dry_run and self.output == "-"
        if not (LANGUAGE_MARK in self.output or is_quote or self._shares_one_file()):
            raise UsageError(
                "With several --to, put {lang} into -o, as in -o 'locales/{lang}.json'."
            )
        if self._review and LANGUAGE_MARK not in self._review:
            raise UsageError("With several --to, put {lang} into --review too.")

    def _shares_one_file(self) -> bool:
        """Return whether one file is updated that has room for every language."""
        if not (self._update and len(self.sources) == 1):
            return False
        if not (format := self._format or format_of(self.sources[0])):
            return False
        return format.has_many_languages or (format.holds is Holds.CELLS and self.output == "-")

    def plan(self) -> list[Job]:
        """Return the first language's files, and refuse any mistake that shows without a model."""
        first = self.languages[0]
        output = fill_in_language(self.output, first) if first else self.output
        others = outputs_of_any_language(self.output, self._source_language)
        jobs = plan_jobs(
            self.sources, output, [], self._format, None, self._update, self._dry_run, others
        )
        return [job for job in jobs if job.action is not Action.PASS_OVER]

    def require_models(self, model: PathLike | None) -> None:
        """Refuse a later language that has no model now, and not after the others' work."""
        for language in self.languages[1:]:
            folder = open_model(model and fill_in_model(model, language))
            folder.config.for_languages(self._source_language, language, reports=False)

    def files_by_language(self, paths: Paths) -> dict[str | None, list[Path]]:
        """Return each language's memories or glossaries. A new language may lack some."""
        found: dict[str | None, list[Path]] = {language: [] for language in self.languages}
        for path in as_paths(paths):
            own = {each: fill_in_language(path, each) for each in self._named if each}
            having = [language for language in own if Path(own[language]).exists()]
            for language in self.languages:
                if language and having and language not in having:
                    log.info(f"There is no {own[language]}, so {language} goes without.")
                else:  # if none has it, loading refuses it as mistyped
                    found[language].append(path)
        return found

    def translate(
        self,
        language: str | None,
        translator: "Translator",
        *,
        beam: int = DEFAULT_BEAM,
        n_best: int | None = None,
        as_json: bool = False,
        progress: Callable[[float], object] | None = None,
    ) -> FileReport:
        """`translator` has been loaded for this one of the project's `languages`."""
        earlier = self._named[: self.languages.index(language)]
        if earlier and self._update and self.output == "-":
            self._require_own_column(translator, earlier)
        return translator.translate_file(
            self.sources,
            self.output,
            beam=beam,
            n_best=n_best,
            as_json=as_json,
            encoding=self._encoding,
            format=self._format.name if self._format else None,
            update=self._update,
            review=self._review,
            dry_run=self._dry_run,
            progress=progress,
        )

    def _require_own_column(self, translator: "Translator", earlier: list[str]) -> None:
        from nmt.files.updating.tables import require_own_column  # slow to import
        from nmt.formats.core.source import Source

        path, config = self.sources[0], translator.config
        if (format := self._format or format_of(path)) and format.holds is Holds.CELLS:
            blank = Source("", str(path), format, config.source_language, config.target_language)
            others = [code_of(each) or each for each in earlier]
            require_own_column(path, blank, self._encoding, others)
