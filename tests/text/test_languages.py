from dataclasses import replace
from pathlib import Path

import pytest

from nmt.errors import NmtError
from nmt.store.finding import open_model
from nmt.text.languages import closest_language, language_of


@pytest.mark.parametrize(
    ("name", "language"),
    [
        ("train.en", "en"), ("train.de.gz", "de"), ("train.hch", "hch"),
        ("news.de-en.fr.txt", "fr"),
        ("train.tok.pt-BR", "pt-BR"), ("train_es.txt", "es"), ("de.txt", "de"), ("train.tl", "tl"),
        ("train.src", None), ("train.tgt", None), ("train.txt", None), ("corpus.dev", None),
        ("a.bpe", None), ("a.csv", None), ("out.hyp", None), ("big.txt", None), ("63", None),
    ],
)  # fmt: skip
def test_languages_from_file_names(name, language):
    assert language_of(Path(name)) == language


def test_only_another_language_is_refused():
    starter = open_model(None)
    for spelling in "de", "DE", "de-AT", "de_CH", "deu", "deu_Latn", "German":
        starter.for_languages(None, spelling)
    with pytest.raises(NmtError, match="--to fr: this model translates to de"):
        starter.for_languages(None, "fr")


@pytest.mark.parametrize(
    ("asked", "known", "chosen"),
    [
        ("ro", "mol ron", "ron"),
        ("sr", "hbs_Cyrl srp_Latn srp_Cyrl", "srp_Cyrl"),
        ("sr-Latn", "hbs_Latn srp_Cyrl srp_Latn", "srp_Latn"),
        ("zh-Hans", "cmn cmn_Hans cmn_Hant", "cmn_Hans"),
        ("zh-Hant", "yue_Hant zho_Hans zho_Hant", "zho_Hant"),
        ("zh-TW", "zh zh_Hant", "zh_Hant"),
        ("nb-NO", "nb", "nb"),
        ("no", "nno_Latn nob_Latn", "nob_Latn"),
        ("pt-BR", "por pob", "pob"),
        ("pt", "pob por", "por"),
        ("pt-BR", "por_Latn", "por_Latn"),
        ("ar", "ars_Arab arb_Latn arb_Arab ary_Arab", "arb_Arab"),
        ("quy", "quy_Latn", "quy_Latn"),
        ("qu", "quy_Latn deu_Latn", "quy_Latn"),
        ("nso", "ns nl", "ns"),
        ("fr", "deu_Latn", None),
        ("ps", "pbt_Arab", "pbt_Arab"),
        ("ms", "id", None),
        ("ms", "ind_Latn zsm_Latn", "zsm_Latn"),
        ("id", "ms", None),
        ("zh", "yue", None),
        ("zh-HK", "yue_Hant", None),
        ("yue", "zh", None),
        ("ar", "ary_Arab", None),
        ("no", "nn", None),
    ],
)
def test_the_same_language_and_script_win(asked, known, chosen):
    for codes in known.split(), known.split()[::-1]:
        assert closest_language(asked, codes) == chosen


@pytest.mark.parametrize(
    ("asked", "known", "warning"),
    [
        ("ko-KR", "kor_Hang", ""),
        ("ja-JP", "jpn_Jpan", ""),
        ("zh-TW", "zho_Hans", "another script"),
        ("qu", "quy", "the model has only quy"),
    ],
)
def test_a_warning_is_given_only_for_another_script_or_language(asked, known, warning, caplog):
    config = replace(open_model(None).config, target_languages=[known])
    caplog.clear()
    config.for_languages(None, asked)
    assert warning in caplog.text
    assert bool(caplog.text) == bool(warning)


@pytest.mark.parametrize(("asked", "stored"), [("Bribri", "bzd"), ("bzd", "Bribri")])
def test_a_small_languages_name_and_its_code_match(asked, stored):
    assert closest_language(asked, ["es", "hch", stored]) == stored
