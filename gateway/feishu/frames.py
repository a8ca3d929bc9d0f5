"""The long connection's frames: one small protobuf message, and the joining of an event that comes in parts."""

from collections.abc import Iterator
from dataclasses import dataclass, field

CONTROL, DATA = 0, 1
MAX_FRAME_BYTES = 2**20
MAX_FIELDS = 64
MAX_PARTS = 16
MAX_UNFINISHED = 8

_VARINT, _BYTES = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}
_REQUIRED = (1, 2, 3, 4)
_HEADER, _PAYLOAD = 5, 8


class BadFrame(ValueError):
    pass


@dataclass(frozen=True)
class Frame:
    seq_id: int
    log_id: int
    service: int
    method: int
    headers: dict[str, str] = field(default_factory=dict)
    payload: bytes = b""

    def encode(self) -> bytes:
        numbers = zip(_REQUIRED, (self.seq_id, self.log_id, self.service, self.method), strict=True)
        pairs = (_field(1, key.encode()) + _field(2, value.encode()) for key, value in self.headers.items())
        fields: list[tuple[int, int | bytes]] = [*numbers]
        fields += [*((_HEADER, pair) for pair in pairs), (_PAYLOAD, self.payload)]
        return b"".join(_field(number, value) for number, value in fields)


def decode(data: bytes) -> Frame:
    """Raises BadFrame, and nothing else, whatever the bytes."""
    if len(data) > MAX_FRAME_BYTES:
        raise BadFrame(f"it is larger than {MAX_FRAME_BYTES} bytes")
    numbers: dict[int, int] = {}
    headers: dict[str, str] = {}
    payload = b""
    for number, value in _fields(data):
        if isinstance(value, int):
            numbers[number] = value
        elif number == _HEADER:
            pair = {n: text.decode(errors="replace") for n, text in _fields(value) if isinstance(text, bytes)}
            headers[pair.get(1, "")] = pair.get(2, "")
        elif number == _PAYLOAD:
            payload = value
    if not numbers.keys() >= set(_REQUIRED):
        raise BadFrame("it lacks a required field")
    return Frame(numbers[1], numbers[2], numbers[3], numbers[4], headers, payload)


class Joiner:
    def __init__(self) -> None:
        self._unfinished: dict[tuple[str, int], dict[int, bytes]] = {}

    def add(self, frame: Frame) -> bytes | None:
        """The whole payload, once this frame completes it."""
        try:
            total, index = int(frame.headers.get("sum", "1")), int(frame.headers.get("seq", "0"))
        except ValueError:
            raise BadFrame("its part is not a number") from None
        if not 0 <= index < total <= MAX_PARTS:
            raise BadFrame(f"it is not one of at most {MAX_PARTS} parts")
        key = (frame.headers.get("message_id", ""), total)
        parts = self._unfinished.pop(key, {}) | {index: frame.payload}
        if len(parts) == total:
            return b"".join(parts[number] for number in range(total))
        self._unfinished[key] = parts
        if len(self._unfinished) > MAX_UNFINISHED:  # never acknowledged, so Feishu sends it again
            del self._unfinished[next(iter(self._unfinished))]
        return None


def _fields(data: bytes) -> Iterator[tuple[int, int | bytes]]:
    at = count = 0
    while at < len(data):
        if (count := count + 1) > MAX_FIELDS:
            raise BadFrame(f"it has more than {MAX_FIELDS} fields")
        tag, at = _read_varint(data, at)
        number, kind = divmod(tag, 8)
        if kind == _VARINT:
            value, at = _read_varint(data, at)
            yield number, value
        elif kind == _BYTES:
            size, start = _read_varint(data, at)
            at = start + size
            yield number, data[start:at]
        elif kind in _FIXED_BYTES:
            at += _FIXED_BYTES[kind]
        else:
            raise BadFrame(f"it has a field of wire type {kind}")
    if at > len(data):
        raise BadFrame("it is cut short")


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, at + index + 1
    raise BadFrame("a number in it does not end")


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number * 8 + _VARINT) + _varint(value)
    return _varint(number * 8 + _BYTES) + _varint(len(value)) + value
