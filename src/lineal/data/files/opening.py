"""This module opens files as tables. The library for a format is imported only when a file needs it."""

from collections.abc import Mapping
from pathlib import Path

from lineal.data.files.formats import format_of
from lineal.data.files.hive import PartitionKeys, partition_keys
from lineal.data.files.options import Format, Options
from lineal.data.files.paths import FileSet, distinct_endings
from lineal.data.files.read_errors import errors_naming
from lineal.data.files.table import Table
from lineal.errors import LinealError, listing


def open_tables(files: FileSet, options: Options) -> list[Table]:
    """Open each file as one or more tables, and refuse options that do not suit the files."""
    formats: dict[Path, Format] = {}
    for path in files.paths:
        with errors_naming(path):
            formats[path] = options.format or format_of(path)
    options.require_effect(set(formats.values()))
    _require_one_file_for_lines(files, options)

    are_parquet = set(formats.values()) == {"parquet"}
    partitions: Mapping[Path, PartitionKeys] = {}
    if are_parquet:
        with errors_naming(files.root or files.paths[0]):
            partitions = partition_keys(files.paths, files.root)

    are_several = len(files.paths) > 1
    keys = distinct_endings(files.paths) if are_several else {}
    tables = []
    for path in files.paths:
        with errors_naming(path, keys.get(path, "")):
            opened = _open(path, formats[path], options, partitions.get(path, {}))
        for table in opened:
            table.assumed = {"format": formats[path]} | table.assumed
            if are_several:
                table.key = keys[path]
                table.release()
        tables += opened
    if are_parquet and not any(table.value_labels or table.codes for table in tables):
        _refuse_options_for_labels(options)
    return tables


def _refuse_options_for_labels(options: Options) -> None:
    for name in ("labels", "not_na"):
        if name in options.given():
            raise LinealError(f"{name}= has no effect on a Parquet file that holds no value labels. Leave it out.")


def _require_one_file_for_lines(files: FileSet, options: Options) -> None:
    """Refuse `drop_lines` or `keep_lines` unless it is clear which of the files the lines are in."""
    for option, lines in (("drop_lines", options.drop_lines), ("keep_lines", options.keep_lines)):
        if isinstance(lines, Mapping):
            paths = [path.absolute() for path in files.paths]
            if unmatched := [name for name in lines if not any(path.match(name) for path in paths)]:
                raise LinealError(
                    f"{option}= names {listing(unmatched)}, which is not among the files. Check the name."
                )
        elif lines and len(files.paths) > 1:
            example = {"FILE": sorted(lines)}
            raise LinealError(
                f"There are several files, so say which the lines are in: {option}={example} with its name for FILE."
            )


def _open(path: Path, kind: Format, options: Options, partitions: PartitionKeys) -> list[Table]:
    match kind:
        case "text":
            from lineal.data.files.text import TextTable

            return [TextTable(path, options)]
        case "excel":
            from lineal.data.files.sheets import SheetTable

            return [SheetTable(path, options)]
        case "rds" | "rdata":
            from lineal.data.files.r_objects import RTable

            return [RTable(path, options, kind)]
        case "feather":
            from lineal.data.files.arrow_files import FeatherTable

            return [FeatherTable(path, options)]
        case "parquet":
            from lineal.data.files.arrow_files import parquet_tables

            return parquet_tables(path, options, partitions)
    from lineal.data.files.packages import PackageTable

    return [PackageTable(path, options, kind)]
