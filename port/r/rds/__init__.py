"""R's own files (.rds and .RData) and the values in them, without R. Their content is only ever read as data."""

from port.r.rds.conversion import NoPythonForm, NoRForm, from_python, to_python
from port.r.rds.files import describe, is_r_file, read_data_frame, read_objects, write_object
from port.r.rds.objects import NA_INTEGER, NULL, RObject
from port.r.rds.reading import UndecodableText, unserialize
from port.r.rds.writing import serialize

__all__ = [
    "NA_INTEGER",
    "NULL",
    "NoPythonForm",
    "NoRForm",
    "RObject",
    "UndecodableText",
    "describe",
    "from_python",
    "is_r_file",
    "read_data_frame",
    "read_objects",
    "serialize",
    "to_python",
    "unserialize",
    "write_object",
]
