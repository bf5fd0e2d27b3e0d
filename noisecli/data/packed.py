"""Files that may be gzipped."""

import gzip
import zlib
from pathlib import Path

from noisecli.errors import InputError


def read_packed(path: Path) -> bytes:
    content = path.read_bytes()
    try:
        return gzip.decompress(content) if path.suffix == ".gz" else content
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file: {error}. Fetch it again.") from None


def write_packed(path: Path, content: bytes) -> None:
    path.write_bytes(gzip.compress(content, 6, mtime=0) if path.suffix == ".gz" else content)
