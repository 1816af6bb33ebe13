"""The limit on the size of one reply, whatever kind of target sends it."""

from typing import AnyStr

from ragtrial.io.limits import MB, REPLY_BYTES

_LEAST_PER_PIECE = 8  # so that an endless stream of empty pieces ends too


class ReplySize:
    """Counts a reply as it comes, so that one without end is refused before it fills the memory."""

    def __init__(self) -> None:
        self._size = 0

    def add(self, piece: AnyStr) -> AnyStr:
        size = len(piece.encode(errors="replace") if isinstance(piece, str) else piece)
        self._size += max(size, _LEAST_PER_PIECE)
        if self._size > REPLY_BYTES:
            raise TooLarge(f"the reply is larger than the limit of {REPLY_BYTES // MB} MB")
        return piece


class TooLarge(ValueError):
    pass
