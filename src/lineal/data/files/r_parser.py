"""This module parses R's saved objects with rdata, and helps it with the kinds of object that it lacks.

A file has no index, so every object beside a data frame must be parsed to reach it. rdata 1.1 stops at parts of most
fitted models.
"""

import bz2
import gzip
import lzma
import os
import re
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from rdata.parser import DEFAULT_ALTREP_MAP, RObject, RObjectInfo, RObjectType, parse_data
from rdata.parser._xdr import ParserXDR

from lineal.data.files.formats import GZIP_SIGNATURE
from lineal.errors import LinealError

_UNPACKERS: dict[bytes, Callable[[bytes], bytes]] = {
    GZIP_SIGNATURE: gzip.decompress,
    b"BZh": bz2.decompress,
    b"\xfd7zXZ": lzma.decompress,
}
_XDR_START = re.compile(rb"(RDX[23]\n)?X\n")
_ALTERNATIVE_FORMS = {**DEFAULT_ALTREP_MAP, b"wrap_list": DEFAULT_ALTREP_MAP[b"wrap_real"]}
_INTEGER = struct.Struct(">i")

# An object begins with an integer, whose low byte is its type and whose next bits tell what else it has.
_TYPE = 0xFF
_HAS_ATTRIBUTES = 1 << 9
_HAS_TAG = 1 << 10

_PAIRLIST = 2
_WEAK_REFERENCE = 23
_RAW = 24
_PACKAGE = 248
_BASE_NAMESPACE = 250
_UNBOUND_VALUE = 252
_CALL = 6
_BYTE_CODE = 21
_PAIRLIST_WITH_ATTRIBUTES = 239
_CALL_WITH_ATTRIBUTES = 240
_REPEATED_PART_REFERENCE = 243
_REPEATED_PART_DEFINITION = 244
_PARTS_OF_BYTE_CODE = {
    _PAIRLIST,
    _CALL,
    _BYTE_CODE,
    _PAIRLIST_WITH_ATTRIBUTES,
    _CALL_WITH_ATTRIBUTES,
    _REPEATED_PART_REFERENCE,
    _REPEATED_PART_DEFINITION,
}


class _PairlistEntry(NamedTuple):
    attributes: RObject | None
    tag: RObject | None
    value: RObject


def parse_r_file(content: bytes, extension: str) -> Any:
    """Return the parsed content of an .rds or .rda file."""
    for signature, unpack in _UNPACKERS.items():
        if content.startswith(signature):
            content = unpack(content)
    start = _XDR_START.match(content)
    try:
        if start is None:
            return parse_data(content, extension=extension)
        data = memoryview(content)[start.end() :]
        parser = _Parser(data, expand_altrep=True, altrep_constructor_dict=_ALTERNATIVE_FORMS)
        parsed = parser.parse_all()
        parser.check_complete()
    except (KeyError, RecursionError, NotImplementedError, ValueError) as error:
        # rdata has no error of its own for an unknown type, and gives a KeyError for a package's own form of vector.
        if isinstance(error, KeyError | RecursionError) or "RObjectType" in str(error):
            raise LinealError(
                "It holds an R object of a kind that lineal cannot parse. In R, load it and save the table alone, "
                'with saveRDS(table, "table.rds").'
            ) from error
        raise
    return parsed


class _Parser(ParserXDR):  # type: ignore[misc]
    """A parser for the binary format that R writes by default."""

    def parse_int(self) -> int:
        (number,) = _INTEGER.unpack(self.file.read(_INTEGER.size))
        return int(number)

    def _next_flags(self) -> int:
        """Return the integer that begins the next object, and leave it to be read again."""
        flags = self.parse_int()
        self.file.seek(-_INTEGER.size, os.SEEK_CUR)
        return flags

    def parse_R_object(
        self,
        reference_list: list[RObject] | None = None,
        bytecode_rep_list: list[RObject | None] | None = None,
        info_int: int | None = None,
    ) -> RObject:
        references = [] if reference_list is None else reference_list
        if info_int in _PARTS_OF_BYTE_CODE:
            return super().parse_R_object(references, bytecode_rep_list, info_int)
        kind = self._next_flags() & _TYPE
        if kind == _PAIRLIST:
            return self._pairlist(references)
        if kind == _RAW:
            return self._raw_vector(references)
        if kind in (_WEAK_REFERENCE, _PACKAGE, _BASE_NAMESPACE, _UNBOUND_VALUE):
            return self._placeholder(references)
        # A function inside byte code has its own table of repeated parts, so the outer table is not passed on.
        return super().parse_R_object(references)

    def _attributes(self, flags: int, references: list[RObject]) -> RObject | None:
        return self.parse_R_object(references) if flags & _HAS_ATTRIBUTES else None

    def _pairlist(self, references: list[RObject]) -> RObject:
        """Read a pairlist in a loop, since a workspace may list more objects than Python allows nested calls."""
        entries = []
        while self._next_flags() & _TYPE == _PAIRLIST:
            flags = self.parse_int()
            attributes = self._attributes(flags, references)
            tag = self.parse_R_object(references) if flags & _HAS_TAG else None
            value = self.parse_R_object(references)
            entries.append(_PairlistEntry(attributes, tag, value))
        rest = self.parse_R_object(references)
        for entry in reversed(entries):
            rest = _object(RObjectType.LIST, (entry.value, rest), entry.attributes, entry.tag)
        return rest

    def _raw_vector(self, references: list[RObject]) -> RObject:
        """Read a vector of bytes as whole numbers."""
        flags = self.parse_int()
        length = self.parse_int()
        values = np.frombuffer(self.parse_string(length), np.uint8).astype(np.int32)
        return _object(RObjectType.INT, values, self._attributes(flags, references))

    def _placeholder(self, references: list[RObject]) -> RObject:
        """Pass over an object that holds no data. Later objects may refer to a package or a weak reference."""
        flags = self.parse_int()
        placeholder = _object(RObjectType.NILVALUE, None)
        if flags & _TYPE == _PACKAGE:
            self.parse_int()  # R writes a zero before the package's name.
            self._parse_vector_value(references)
        if flags & _TYPE in (_PACKAGE, _WEAK_REFERENCE):
            references.append(placeholder)
        self._attributes(flags, references)
        return placeholder


def _object(kind: RObjectType, value: Any, attributes: RObject | None = None, tag: RObject | None = None) -> RObject:
    info = RObjectInfo(kind, object=False, attributes=attributes is not None, tag=tag is not None, gp=0, reference=0)
    return RObject(info, value, attributes, tag)
