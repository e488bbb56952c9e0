"""Unpacking what platforms send: compression with a cap, protobuf and JSON."""

import zlib
from collections.abc import Callable
from typing import Any

import brotli
import orjson
from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory

from tonegate.runtime.errors import TonegateError

MAX_BYTES = 256 * 2**20
GZIP_MAGIC = b"\x1f\x8b"


class Unreadable(TonegateError):
    """The bytes are not what the format promises. The caller adds where they came from."""


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Unreadable(f"it holds more than the limit of {MAX_BYTES // 2**20} MiB")


def inflate(data: bytes) -> bytes:
    """Undoes gzip, zlib, or the headerless deflate that Bilibili sends."""
    has_header = data.startswith(GZIP_MAGIC) or has_zlib_header(data)
    inflater = zlib.decompressobj(32 + zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
    try:
        plain = inflater.decompress(data, MAX_BYTES + 1)
    except zlib.error as error:
        raise Unreadable("it is damaged, or in no known danmaku format") from error
    check_size(len(plain))
    if not inflater.eof:
        raise Unreadable("it is cut short, or in no known danmaku format")
    return plain


def has_zlib_header(data: bytes) -> bool:
    return len(data) > 1 and data[0] & 0x8F == 8 and int.from_bytes(data[:2]) % 31 == 0


def unbrotli(data: bytes) -> bytes:
    decompressor = brotli.Decompressor()
    try:
        plain: bytes = decompressor.process(data, output_buffer_limit=MAX_BYTES + 1)
    except brotli.error as error:
        raise Unreadable("its Brotli data is damaged") from error
    check_size(len(plain))
    if not decompressor.is_finished():
        raise Unreadable("its Brotli data is cut short")
    return plain


def json_object(data: bytes | str) -> dict[str, Any]:
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        raise Unreadable(f"its JSON is damaged ({error})") from error
    if not isinstance(value, dict):
        raise Unreadable("its JSON is not an object")
    return value


def protobuf_parser(**messages: dict[int, tuple[str, str]]) -> Callable[[bytes], Any]:
    """Parses the first message. A field is a name and "int64", "bytes" or a repeated message."""
    kinds = descriptor_pb2.FieldDescriptorProto
    schema = descriptor_pb2.FileDescriptorProto(name="danmaku.proto")
    for message_name, fields in messages.items():
        add = schema.message_type.add(name=message_name).field.add
        for number, (name, kind) in fields.items():
            if kind in messages:
                add(name=name, number=number, label=kinds.LABEL_REPEATED, type_name=kind)
            else:
                add(name=name, number=number, type=f"TYPE_{kind.upper()}")
    classes = message_factory.GetMessages([schema], descriptor_pool.DescriptorPool())
    root = classes[next(iter(messages))]

    def parse(data: bytes) -> Any:
        try:
            return root.FromString(data)
        except message.DecodeError as error:
            raise Unreadable("its protobuf data is damaged or cut short") from error

    return parse


def field_text(value: bytes) -> str:
    """Text fields are declared as bytes, so that one bad character cannot fail a segment."""
    return value.decode(errors="replace")
