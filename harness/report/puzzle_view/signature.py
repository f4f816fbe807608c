"""A hash inside each image that `show` writes, which tells it from a user's or an edited file."""

import struct
import zlib

from harness.utils.hashing import compute_hash

_PNG_END_LENGTH = 12  # of the IEND chunk, which must stay last
_COMMENT_FORMATS = {"pdf": b"%%%b\n", "svg": b"<!-- %b -->\n"}


def _format_signature(image: bytes, file_format: str) -> bytes:
    text = f"raven-harness {compute_hash(image)}".encode()
    if file_format != "png":
        return _COMMENT_FORMATS[file_format] % text
    chunk = b"tEXtComment\0" + text
    return struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))


def _get_signature_end(image: bytes, file_format: str) -> int:
    return len(image) - _PNG_END_LENGTH * (file_format == "png")


def add_signature(image: bytes, file_format: str) -> bytes:
    """Return `image`, a file in `file_format`, with its own hash as a comment."""
    end = _get_signature_end(image, file_format)
    return image[:end] + _format_signature(image, file_format) + image[end:]


def has_signature(image: bytes, file_format: str) -> bool:
    """Return whether `image`, a file in `file_format`, is unchanged since `add_signature`."""
    end = _get_signature_end(image, file_format)
    start = end - len(_format_signature(b"", file_format))
    return add_signature(image[:start] + image[end:], file_format) == image
