import bz2
import gzip
import io
import lzma
import os
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmt.errors import NmtError, UsageError
from nmt.system.lines import MAX_LINE_CHARACTERS, read_lines, stream_blocks
from nmt.text.normalisation import tidy

LINE = st.text(st.characters(codec="utf-8", exclude_characters="\0\r\n\ufeff"), max_size=12)


class Trickle(io.BytesIO):
    def __init__(self, content, size):
        super().__init__(content)
        self.size = size

    def read1(self, _):
        return super().read1(self.size)


def read(content, encoding="utf-8", size=4096):
    return [
        line for block in stream_blocks(Trickle(content, size), "f", encoding) for line in block
    ]


@given(
    st.lists(LINE, min_size=1),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(
        [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")]
    ),
    st.booleans(),
    st.integers(1, 9),
)
def test_any_way_of_saving_gives_the_same_lines(lines, ending, saved_as, closed, size):
    mark, encoding = saved_as
    text = mark + ending.join(lines) + ending * (closed or not lines[-1])
    assert read(text.encode(encoding), size=size) == lines


@given(st.binary(max_size=40))
def test_any_bytes_give_lines_as_wc_counts_them_or_a_clear_error(content):
    try:
        lines = read(b"x\n" + content + b"\n", size=7)
    except NmtError as error:
        assert str(error).startswith("f, line ")  # noqa: PT017
    else:
        assert len(lines) == content.count(b"\n") + 2


def test_only_line_feeds_end_lines():
    assert read("a\u2028b\nc\rd\ne\x85f\n".encode()) == ["a\u2028b", "c\rd", "e\x85f"]


def test_a_byte_order_mark_between_concatenated_files():
    assert read("a\n".encode("utf-8-sig") + "b\n".encode("utf-8-sig")) == ["a", "b"]


@pytest.mark.parametrize("size", [3, 4096])
@pytest.mark.parametrize("content", [b"one\ntwo\ncaf\xe9\nfour\n", b"one\rtwo\rcaf\xe9\r"])
def test_a_wrong_encoding_names_the_line_and_the_mend(content, size):
    with pytest.raises(NmtError, match=r"f, line 3: .*--encoding"):
        read(content, size=size)


@pytest.mark.parametrize("label", ["latin1", "latin-1", "cp1252", "ISO-8859-1"])
def test_a_named_encoding(label):
    assert read(b"caf\xe9\n", label) == ["café"]


@pytest.mark.parametrize("label", ["klingon", "hex"])
def test_an_unknown_encoding(label):
    with pytest.raises(UsageError, match=label):
        read(b"a\n", label)


def test_utf16_without_a_mark_is_not_guessed():
    content = "one\ntwo\n".encode("utf-16-le")
    with pytest.raises(NmtError, match=r"line 1: .*binary.*--encoding utf-16le"):
        read(content)
    assert read(content, "utf-16le") == ["one", "two"]


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_compressed_files_whole_and_cut_short(tmp_path, suffix, module):
    path = tmp_path / f"text{suffix}"
    path.write_bytes(module.compress("grün\nrot\n".encode()))
    assert list(read_lines(path)) == ["grün", "rot"]
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(NmtError, match=path.name):
        list(read_lines(path))


def test_a_pipe(tmp_path):
    source, sink = os.pipe()
    os.write(sink, b"one\ntwo")
    os.close(sink)
    assert list(read_lines(tmp_path / f"/dev/fd/{source}")) == ["one", "two"]
    os.close(source)


def test_a_folder_or_a_missing_file(tmp_path):
    with pytest.raises(NmtError, match="is a folder"):
        list(read_lines(tmp_path))
    with pytest.raises(NmtError, match=r"nothing\.txt: No such file"):
        list(read_lines(tmp_path / "nothing.txt"))


def test_the_line_limit_applies_to_lines_and_not_to_files():
    with pytest.raises(NmtError, match=r"line 2: longer than the limit"):
        read(b"a\n" + b"x" * (MAX_LINE_CHARACTERS + 1), size=2**18)
    assert read((b"x" * 999 + b"\r") * 2000, size=2**18) == ["x" * 999] * 2000


@given(st.text(max_size=20))
def test_tidy_text_is_one_line_and_the_same_in_any_normal_form(text):
    assert tidy(unicodedata.normalize("NFD", text)) == tidy(text) == tidy(tidy(text))
    assert len(tidy(text).splitlines()) <= 1
