"""Find the white space that a file has, so that what is added to it is laid out alike."""

_FARTHEST = 999  # characters that are searched backwards, since a whole file may be one line


def leading_space(text: str) -> str:
    return text.removesuffix(text.lstrip())


def indent_at(text: str, place: int) -> str:
    return leading_space(text[max(place - _FARTHEST, 0) : place].rpartition("\n")[2])


def space_before(text: str, place: int) -> str:
    before = text[max(place - _FARTHEST, 0) : place]
    return before[len(before.rstrip()) :]
