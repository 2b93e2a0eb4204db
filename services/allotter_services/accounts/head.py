"""What a set of books says of itself."""

import secrets

import msgspec

FORMAT = 1  # books of another are built again from the log


def new_mark() -> str:
    return secrets.token_hex(8)


class Head(msgspec.Struct):
    format: int = FORMAT
    build: str = msgspec.field(default_factory=new_mark)  # new whenever the books are begun
    edition: str = ""  # new whenever they change, which reopening makes them do with no new decision
    # Of the last decision in the books. Its time and its command's offset tell one log from another of the same name.
    sequence: int = 0
    time: int = 0
    cause: int = -1
    began: int | None = None  # the time of the first decision
    whole: bool = True  # false if the log's start was lost before the books were begun
    units: dict[str, str | None] = {}  # of every type that was ever declared


def read_head(encoded: bytes | None) -> Head | None:
    """None unless it is one of this format."""
    try:
        head = msgspec.json.decode(encoded or b"", type=Head)
    except msgspec.DecodeError:
        return None
    return head if head.format == FORMAT else None
