"""The long connection's frames: one small protobuf message, and the joining of an event that comes in parts."""

from dataclasses import dataclass, field
from typing import Any

from cachetools import FIFOCache
from google.protobuf import message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.message import DecodeError

CONTROL, DATA = 0, 1
MAX_FRAME_BYTES = 2**20
MAX_PARTS = 16
MAX_UNFINISHED = 8


def _wire_type() -> Any:
    file, it = FileDescriptorProto(name="feishu_frame.proto"), FieldDescriptorProto
    header, frame = (file.message_type.add(name=name).field for name in ("Header", "Frame"))
    header.add(name="key", number=1, type=it.TYPE_BYTES)
    header.add(name="value", number=2, type=it.TYPE_BYTES)
    for number, name in enumerate(("seq_id", "log_id", "service", "method"), 1):
        frame.add(name=name, number=number, type=it.TYPE_UINT64, label=it.LABEL_REQUIRED)
    frame.add(name="headers", number=5, type_name=".Header", label=it.LABEL_REPEATED)
    frame.add(name="payload", number=8, type=it.TYPE_BYTES)
    return message_factory.GetMessages([file])["Frame"]


_Wire = _wire_type()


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
        pairs = [{"key": key.encode(), "value": value.encode()} for key, value in self.headers.items()]
        return bytes(_Wire(**vars(self) | {"headers": pairs}).SerializeToString())


def decode(data: bytes) -> Frame:
    """Raises BadFrame, and nothing else, whatever the bytes."""
    try:
        wire = _Wire.FromString(data)
    except DecodeError:
        raise BadFrame("it is not protobuf") from None
    if not wire.IsInitialized():
        raise BadFrame("it lacks a required field")
    headers = {it.key.decode(errors="replace"): it.value.decode(errors="replace") for it in wire.headers}
    return Frame(wire.seq_id, wire.log_id, wire.service, wire.method, headers, wire.payload)


class Joiner:
    def __init__(self) -> None:
        # One that drops out was never acknowledged, so Feishu sends it again.
        self._unfinished: FIFOCache[tuple[str, int], dict[int, bytes]] = FIFOCache(MAX_UNFINISHED)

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
        return None
