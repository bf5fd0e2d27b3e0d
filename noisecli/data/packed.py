"""Files that may be packed, and the limits on what they unpack to."""

import gzip
import zlib
from pathlib import Path

from noisecli.errors import InputError

# In GiB. A gzip file does not say how large it is, and a workbook's XML takes minutes for each GiB.
UNPACKED_LIMITS = {".gz": 2, ".xlsx": 4, ".npz": 64, ".parquet": 64}


def check_unpacked(path: Path, size: int, form: str) -> None:
    if size > UNPACKED_LIMITS[form] << 30:
        raise InputError(
            f"{path} unpacks to over the limit of {UNPACKED_LIMITS[form]} GiB. Save it unpacked, or in parts."
        )


def read_packed(path: Path) -> bytes:
    if path.suffix != ".gz":
        return path.read_bytes()
    with path.open("rb") as raw, gzip.open(raw) as file:
        try:
            # Measured before it is held, so that a file over the limit takes no memory.
            check_unpacked(path, size := file.seek((UNPACKED_LIMITS[".gz"] << 30) + 1), ".gz")
            file.seek(0)
            return file.read(size)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{path} is not a whole gzip file: {error}. Fetch it again.") from None


def write_packed(path: Path, content: bytes) -> None:
    path.write_bytes(gzip.compress(content, 6, mtime=0) if path.suffix == ".gz" else content)
