"""The long connection. Its frames go through Google's protobuf, and not through the product's own code."""

import asyncio
import json
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from tests.loopback.feishu.model import new_id

SERVICE = 33554678
CONTROL, DATA = 0, 1


def _frame_type():
    kinds = descriptor_pb2.FieldDescriptorProto
    required, optional = kinds.LABEL_REQUIRED, kinds.LABEL_OPTIONAL
    fields = {
        "Header": [("key", kinds.TYPE_STRING, required), ("value", kinds.TYPE_STRING, required)],
        "Frame": [
            ("SeqID", kinds.TYPE_UINT64, required),
            ("LogID", kinds.TYPE_UINT64, required),
            ("service", kinds.TYPE_INT32, required),
            ("method", kinds.TYPE_INT32, required),
            ("headers", kinds.TYPE_MESSAGE, kinds.LABEL_REPEATED),
            ("payload_encoding", kinds.TYPE_STRING, optional),
            ("payload_type", kinds.TYPE_STRING, optional),
            ("payload", kinds.TYPE_BYTES, optional),
            ("LogIDNew", kinds.TYPE_STRING, optional),
        ],
    }
    file, pool = descriptor_pb2.FileDescriptorProto(name="frame.proto"), descriptor_pool.DescriptorPool()
    for name, own in fields.items():
        message = file.message_type.add(name=name)
        for number, (key, kind, label) in enumerate(own, 1):
            nested = ".Header" if key == "headers" else None
            message.field.add(name=key, number=number, type=kind, label=label, type_name=nested)
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Frame"))


Frame = _frame_type()


def frame(method, headers, payload=b"", seq_id=0):
    pairs = [{"key": key, "value": str(value)} for key, value in headers.items()]
    own = {"service": SERVICE, "method": method, "headers": pairs, "payload": payload}
    return Frame(SeqID=seq_id, LogID=2**63 + seq_id, LogIDNew="log", **own).SerializeToString()


@dataclass(eq=False)
class Push:
    envelope: dict
    id: str = field(default_factory=lambda: new_id("push"))
    acknowledged: bool = False


class Connection:
    def __init__(self, world):
        self.world, self.silent = world, False
        self._outgoing = asyncio.Queue()

    def send(self, data):
        """None closes the connection."""
        if not self.silent:
            self._outgoing.put_nowait(data)

    def push(self, push):
        payload, size = json.dumps(push.envelope).encode(), self.world.part_bytes
        parts = [payload[start : start + size] for start in range(0, len(payload), size)]
        headers = {"type": "event", "message_id": push.id, "trace_id": push.id, "sum": len(parts)}
        for index, part in reversed(list(enumerate(parts))):
            self.send(frame(DATA, headers | {"seq": index}, part, len(self.world.pushes)))

    def _received(self, data):
        got = Frame.FromString(data)
        headers = {header.key: header.value for header in got.headers}
        assert got.IsInitialized() and got.service == SERVICE, got
        if got.method == CONTROL and headers["type"] == "ping":
            self.world.pings += 1
            self.send(frame(CONTROL, {"type": "pong"}))
        elif not self.silent and json.loads(got.payload)["code"] == 200 and "biz_rt" in headers:
            next(it for it in self.world.pushes if it.id == headers["message_id"]).acknowledged = True

    async def _write(self, socket):
        while (data := await self._outgoing.get()) is not None:
            await socket.send_bytes(data)
        await socket.close()

    async def serve(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self.world.connections.append(self)
        writer = asyncio.create_task(self._write(socket))
        try:
            async for message in socket:
                assert message.type is WSMsgType.BINARY, message
                self._received(message.data)
        finally:
            self.world.connections.remove(self)
            writer.cancel()
            await asyncio.gather(writer, return_exceptions=True)
        return socket
