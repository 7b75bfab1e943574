"""A table's file as text: unpacked if it is compressed, and refused by name if it is another kind of file."""

import io
from typing import BinaryIO

from port._base.files import StrPath, compression_of, open_input

_CHUNK = 2**24

# By their first bytes.
_OTHER_KINDS = {
    b"PK\x03\x04": "a zip archive, such as an Excel workbook (.xlsx) or a saved model",
    b"\xd0\xcf\x11\xe0": "an Excel workbook (.xls)",
    b"PAR1\x15": "a Parquet file",
    b"ARROW1\0": "a Feather file",
    b"$FL2@": "an SPSS file",
    b"<stata_dta>": "a Stata file",
    b"%PDF-": "a PDF document",
    b"X\n\0\0\0": "a file from R's saveRDS",
    b"RDX2\n": "a file from R's save",
    b"RDX3\n": "a file from R's save",
}


def read_as_utf8(path: StrPath, encoding: str, most_bytes: int) -> bytes:
    """The file's text as UTF-8, with one newline at the end of each line."""
    data = _unpacked(path, most_bytes)
    for signature, kind in _OTHER_KINDS.items():
        if data.startswith(signature):
            raise _not_a_table(path, kind)
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except LookupError as error:
        raise ValueError(f"encoding is {encoding!r}, which is unknown. Pass one such as 'cp1252'.") from error
    except UnicodeError as error:
        raise _not_text(path, encoding) from error
    if "\0" in text:
        raise _not_text(path, encoding)
    if not text.endswith("\n") or text.endswith("\n\n"):  # otherwise it is right already, which saves two copies
        text = text.rstrip("\n") + "\n"
    return text.removeprefix("\ufeff").encode()


def _unpacked(path: StrPath, most_bytes: int) -> bytes:
    with open_input(path) as file:
        if file.seekable():
            _check_size(path, file.seek(0, io.SEEK_END), most_bytes)
            file.seek(0)
        data = _read_all(path, file, most_bytes)
    compression = compression_of(data)
    if compression is None:
        return data
    try:
        return _read_all(path, compression.open(io.BytesIO(data)), most_bytes)
    except ImportError:
        raise _not_a_table(path, f"compressed with {compression.name}") from None
    except ValueError:  # the limit on size
        raise
    except Exception as error:  # each compression has errors of its own
        raise ValueError(f"{path} is compressed, but damaged or cut short ({error}). Copy it again.") from error


def _read_all(path: StrPath, file: BinaryIO, most_bytes: int) -> bytes:
    chunks = []
    while chunk := file.read(_CHUNK):
        chunks.append(chunk)
        _check_size(path, sum(map(len, chunks)), most_bytes)
    return b"".join(chunks)


def _check_size(path: StrPath, size: int, most_bytes: int) -> None:
    if size > most_bytes:
        raise ValueError(f"{path} is larger than the limit of {most_bytes:,} bytes. Use a part of the table.")


def _not_a_table(path: StrPath, kind: str) -> ValueError:
    return ValueError(f"{path} is {kind}, not a table in text. Save the table as a CSV file, and pass that.")


def _not_text(path: StrPath, encoding: str) -> ValueError:
    return ValueError(
        f"{path} is not {encoding.removesuffix('-sig').upper()} text. Name its encoding with the encoding option "
        "(--encoding on the command line), such as cp1252 or utf-16; or, if it is a workbook, save it as CSV."
    )
