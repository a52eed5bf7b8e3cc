"""What a `Translation` knows, and how its faults are shown."""

import json
import pickle
from dataclasses import asdict

from scripted import scripted
from support import write

from nmt.files.warnings import MOST_SHOWN, Warnings
from nmt.formats.corpora.pairs import CorpusOptions
from nmt.text.faults import Fault, FaultKind
from nmt.translating.memory import TranslationMemory


def with_memory(tmp_path):
    path = write(tmp_path / "memory.tsv", ["Good night.\tGute Nacht."])
    memory = TranslationMemory([path], CorpusOptions(None, None, "utf-8", "en", "de"))
    return scripted(
        lambda text: text.replace("Call", "Ruf").rstrip(".") + ".", memory=memory
    ), memory


def test_a_translation_knows_its_sentence_pairs(tmp_path):
    translator, _ = with_memory(tmp_path)
    (result,) = translator.translate_in_detail(["- Call {name}\tGood night. So it is now."])
    pairs = [(p.source.render(), p.target.render(), p.origin) for p in result.sentences]
    assert pairs == [
        ("Call {name}", "Ruf {name}", "model"),
        ("Good night.", "Gute Nacht.", "memory"),
        ("So it is now.", "So it is now.", "model"),
    ]
    assert result.marked.render() == result.translation == "- Ruf {name}\tGute Nacht. So it is now."
    assert [fault.kind for fault in result.faults] == [FaultKind.COPY]
    assert result.warnings == ["the translation is the same as the source"]


def test_a_translation_is_plain_data(tmp_path):
    lines = ["Tom&apos;s %s <b>dog</b> is 5.", "Good night.", ""]
    for result in with_memory(tmp_path)[0].translate_in_detail(lines, n_best=2):
        assert json.loads(json.dumps(asdict(result)))["translation"] == result.translation
        assert pickle.loads(pickle.dumps(result)) == result


def test_the_memory_is_asked_once_for_each_text(tmp_path, monkeypatch):
    (translator, memory), asked = with_memory(tmp_path), []
    recall = memory.recall
    monkeypatch.setattr(memory, "recall", lambda t, p: asked.append(t.text) or recall(t, p))
    translator.translate(["Good night.", "Go home.", "Go home. Sleep well."])
    assert sorted(asked) == ["Go home.", "Go home. Sleep well.", "Good night.", "Sleep well."]


def test_warnings_are_counted_by_kind_whatever_their_details():
    shown = []
    warnings = Warnings(shown.append)
    for number in range(MOST_SHOWN + 2):
        warnings.add(Fault(FaultKind.CHANGED, str(number), f"line {number}"))
        warnings.add(Fault(FaultKind.NOT_TRANSLATED, "it is a film", "a.mp4"))
    warnings.count_the_rest()
    assert shown[0] == "line 0: a number, symbol or name is changed or missing: 0."
    assert shown[2 * MOST_SHOWN :] == [
        "and in 2 more, a number, symbol or name is changed or missing.",
        "and in 2 more, copied untranslated, since it is a film.",
    ]
