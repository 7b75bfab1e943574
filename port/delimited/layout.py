"""How a delimited text file is laid out, judged from its first records: separator, title, header, decimal mark."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

SEPARATORS = "\t;,|"  # on a tie the earlier wins, since commas also turn up inside numbers and text
_DRESS = "(?:[ $%()]|\u00a0|€|£|¥|₹)*"  # what may stand around a number in a cell
NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s*")
_SAMPLE, _SAMPLE_OF_WIDE_ROWS = 200, 40  # records
_WIDE = 50  # cells


class Record(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(list(filter(str.strip, self.cells)))

    @property
    def numbers(self) -> set[int]:
        """The positions of the cells that look like numbers."""
        return {position for position, cell in enumerate(self.cells) if NUMBER.fullmatch(cell)}


def records(data: bytes, sep: str, *, skip_spaces: bool = False, strict: bool = False) -> Iterator[Record]:
    """Split UTF-8 text into records. A quoted cell may run over several lines."""
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="\n")
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=skip_spaces, strict=strict)
    done = 0
    for cells in reader:
        yield Record(done + 1, reader.line_num, cells)
        done = reader.line_num


def head(data: bytes, sep: str, *, skip_spaces: bool = False) -> list[Record]:
    """The first records that hold anything."""
    sample: list[Record] = []
    with suppress(csv.Error):  # an endless quoted cell, which reading the whole file will report
        for record in records(data, sep, skip_spaces=skip_spaces):
            if any(map(str.strip, record.cells)):
                sample.append(record)
            if len(sample) >= (_SAMPLE_OF_WIDE_ROWS if len(record.cells) > _WIDE else _SAMPLE):
                break
    return sample


def usual_width(sample: list[Record]) -> tuple[int, float]:
    """The commonest number of cells, and the share of records that have it. The last record settles a tie."""
    [(width, count)] = Counter(len(record.cells) for record in reversed(sample)).most_common(1) or [(1, 0)]
    return width, count / max(len(sample), 1)


def find_separator(name: str, data: bytes, header: bool, starts_with_header: bool) -> str:
    """The mark that splits the most records into the same number of cells."""
    samples = {sep: head(data, sep) for sep in SEPARATORS}
    shares = {}
    for sep, sample in samples.items():
        width, share = usual_width(sample)
        if width > 1 and (sep == "," or not starts_with_header or not _is_inside_cells(data, sample)):
            shares[sep] = share
    first = samples[","][0].cells if samples[","] else []
    if header and set(shares) <= {","} and len(first) == 1:
        below = samples[","][1:]
        if any(len(record.cells) == 2 for record in below) and all(
            len(record.cells) <= 2 and NUMBER.fullmatch(",".join(record.cells)) for record in below
        ):
            return ";"  # one column, of numbers with decimal commas
    if shares:
        return max(shares, key=shares.__getitem__)
    if len(first) > 1:
        return ","
    spaced = head(data, " ", skip_spaces=True)
    width, share = usual_width(spaced)
    if width > 1 and share > 0.5 and len(spaced[0].cells) > 1 and all(record.numbers for record in spaced[1:][-5:]):
        raise ValueError(
            f"The cells of {name} seem to be separated by spaces. Pass sep=' ', or sep=',' for one column."
        )
    return next((sep for sep, sample in samples.items() if sample and len(sample[0].cells) > 1), ",")


def _is_inside_cells(data: bytes, sample: list[Record]) -> bool:
    """Whether the mark that split these records is part of the values of one column, as in Action|Comedy.

    It is, if the first line lacks it, unless that line is a title above a header or the rows start with R's row names.
    """
    first, *rest = sample
    if len(first.cells) > 1 or first.cells[0].startswith("sep=") or rest[0].first_line > first.last_line + 1:
        return False
    header_below = any(not above.numbers and len(above.cells) > 1 for above in rest[:10]) and rest[-1].numbers
    return not header_below and not _raw_text(data, rest[0]).startswith('"')


def _raw_text(data: bytes, record: Record) -> str:
    return b"".join(islice(io.BytesIO(data), record.first_line - 1, record.last_line)).decode().removesuffix("\n")


def header_names(data: bytes, header: Record, sep: str) -> list[str]:
    """The header's cells without the spaces around them. As in R, spaces inside quotes stay."""
    if sep == " ":
        return header.cells
    blanks = "[ ]*" if sep == "\t" else r"[ \t]*"
    quoted_or_edge = rf'("[^"]*")|{blanks}({re.escape(sep)}|\A|\Z){blanks}'
    trimmed = re.sub(quoted_or_edge, r"\1\2", _raw_text(data, header))
    return next(records(trimmed.encode(), sep)).cells


def has_row_names(data: bytes, header: Record, rows: list[Record], r_in_doubt: bool) -> bool:
    """Whether each row starts with a name that the header has no cell for, as R's `write.table` writes them."""
    row_names = [row.cells[0] for row in rows]
    if {len(row.cells) for row in rows} != {len(header.cells) + 1} or len(set(row_names)) < len(rows):
        return False
    if any(row.cells[-1].strip() for row in rows):
        return True
    # Either the last column is empty, or each row ends in a separator. R quotes row names and never numbers.
    first_row = _raw_text(data, rows[0])
    quoted_numbers = [at for at in rows[0].numbers - {0} if f'"{rows[0].cells[at]}"' in first_row[1:]]
    quoted_by_r = first_row.startswith('"') and _raw_text(data, header).startswith('"') and not quoted_numbers
    return quoted_by_r or (r_in_doubt and row_names == [str(number + 1) for number in range(len(rows))])


def has_header(sample: list[Record], known_names: Collection[str]) -> bool:
    """False when the first row is like the rest: it holds numbers, and has no word above a column of them."""
    first, *rest = sample[count_titles(sample, header=True) :]
    # A small whole number may be meant as a column's position.
    names = {cell.strip().casefold() for cell in first.cells} - set(map(str, range(len(first.cells) + 1)))
    if not first.numbers or not names.isdisjoint(known_names):
        return True
    counts = Counter(position for record in rest for position in record.numbers)
    numeric = {position for position in range(len(first.cells)) if 2 * counts[position] > len(rest)}
    if any(re.search("[^\\W\\d]{3}", first.cells[position]) for position in numeric - first.numbers):
        return True
    counting = [cell.strip() for cell in first.cells] == list(map(str, range(len(first.cells))))  # pandas' own names
    return counting and len(first.cells) > 2


def count_titles(sample: list[Record], header: bool) -> int:
    """How many of the records are a title or notes above the table."""
    width, _ = usual_width(sample)
    fullest = max(record.filled for record in sample)
    titles = 0
    while titles + 1 < len(sample) and width > 1:
        record, following = sample[titles], sample[titles + 1 :]
        alone = record.filled == 1 and bool(record.cells[0].strip())
        set_apart = following[0].first_line > record.last_line + 1
        numeric = set().union(*(later.numbers for later in following[1:]))
        if header:
            # A header is a row of names over numbers; one further down shows that this record is not it.
            fewest_names = max(record.filled - 1 if set_apart else record.filled, fullest / 2)
            header_below = bool(numeric) and any(
                not later.numbers and later.filled > fewest_names for later in following[:10]
            )
            title = (alone and (fullest > 2 or len(record.cells) == 1 or not following[0].numbers)) or (
                header_below and (set_apart or record.filled <= fullest / 2 or len(record.cells) < width - 1)
            )
            if alone and width == 2 and len(record.cells) == 1 and following[0].numbers:
                title = False  # the name of the one column beside R's row names
        else:
            title = alone and not record.numbers and (len(record.cells) == 1 or set_apart or 0 in numeric)
        if not title:
            break
        titles += 1
    return titles


def find_decimal_mark(name: str, data: bytes, sep: str, in_doubt: str | None) -> str:
    """A comma, where the cells are not split by commas and numbers are written with one."""
    if sep == ",":
        return "."

    def first(number: str, mark: bytes) -> re.Match[bytes] | None:
        edge = rf"[\n{re.escape(sep)}]"
        cell = rf'{edge}"?{_DRESS}([-+]?(?:{number})){_DRESS}"?(?={edge})'
        return re.search(cell.encode(), data) if mark in data else None

    doubtful = first(r"[1-9]\d{0,2},\d{3}", b",")
    if first(surely_marked_by(","), b",") or (sep == ";" and first(r"\d{1,3}(?:\.\d{3}){2,}", b".")):
        return ","
    if (doubtful or sep == ";") and first(surely_marked_by("."), b"," if doubtful else b"."):
        return "."
    if not doubtful and sep == ";":  # semicolons go with decimal commas, so only beside them is 1.234 in doubt
        doubtful = first(r"[1-9]\d{0,2}\.\d{3}", b".")
    if doubtful:
        if in_doubt:
            return in_doubt
        line = data.count(b"\n", 0, doubtful.start(1)) + 1
        raise ValueError(
            f"'{doubtful[1].decode()}' on line {line} of {name} may have decimals or thousands. Say which is the "
            "decimal mark, with dec='.' or dec=',' (--dec on the command line)."
        )
    return "."


def surely_marked_by(dec: str) -> str:
    """A pattern for the unsigned numbers that can be read only with `dec` as the decimal mark."""
    mark, other = (r"\.", ",") if dec == "." else (",", r"\.")
    return (
        rf"(?![1-9]\d{{0,2}}{mark}\d{{3}}(?![\deE]))\d*{mark}\d+(?:[eE][-+]?\d+)?"
        rf"|\d{{1,3}}(?:{other}\d{{3}})+(?:{mark}\d+|{other}\d{{3}})"
    )
