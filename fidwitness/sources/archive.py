"""Zip and tar files of images, read in place."""

import os
import posixpath
import re
import tarfile
import zipfile
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from fidwitness.errors import InputError, reading
from fidwitness.sources import listing, refused
from fidwitness.sources.limits import MAX_FILE_BYTES, check_count
from fidwitness.sources.source import Given, Images, Item, Kind, stamps_of, text

_REMEDY = "Download or pack it again."
TAR_ENDINGS = (".tar", ".tar.gz", ".tar.bz2", ".tar.xz", ".tgz", ".tbz2", ".txz")


class _Archive(Images):
    members: dict[str, Any]  # where each one lies

    def __init__(self, given: Given) -> None:
        super().__init__(given)
        self.path, self.stamp = given.path, stamps_of([given.path])
        with reading(self.name, "the archive", _REMEDY):
            members = self._list()
            self.paths, self.refused = listing.pick_images(members, self._read_one)
            self.table_files = listing.pick_tables(members)
            self.names = [text(name) for name in self.paths]
            self.stated_labels = self._classes(members)
            for name in members:
                top = name.removesuffix(listing.LABEL_FILE)
                if top != name and top[-1:] in ("", "/") and self._all_under(top):
                    data = self._read_one(name)
                    inner = [image.removeprefix(top) for image in self.names]
                    labels = listing.stylegan_labels(f"{self.name}/{name}", data, inner)
                    self.stated_labels = labels or self.stated_labels
            self.labels = list(self.stated_labels or listing.folder_labels(self.names))
            if not self.paths and not self.refused:
                refused.refuse_among(self.name, members)
            self.members = {name: self.members[name] for name in (*self.paths, *self.table_files)}

    def _classes(self, members: list[str]) -> list[str | None]:
        """Return WebDataset's labels: beside 0001.jpg, the text of 0001.cls."""
        names = [name for name in members if name.endswith(".cls")]
        read = self._read({name: number for number, name in enumerate(names)}) if names else []
        found = {names[n][:-4]: data[:200].decode(errors="replace").strip() for n, data in read}
        return [found.get(path.rpartition(".")[0]) or None for path in self.paths] if found else []

    @abstractmethod
    def _list(self) -> list[str]:
        """Return the members' names."""

    @abstractmethod
    def _read(self, wanted: dict[str, int]) -> Iterator[tuple[int, bytes]]:
        """Yield the number and the bytes of each wanted member."""

    def _read_one(self, name: str) -> bytes:
        ((_, data),) = self._read({name: 0})
        return data

    def read_table(self, path: str) -> bytes:
        return self._read_one(path)

    def _all_under(self, folder: str) -> bool:
        return all(name.startswith(folder) for name in self.paths)

    def _admit(self, name: str, size: int, count: int) -> str:
        """Check a member against the limits, and return its name in one spelling."""
        check_count(self.name, count)
        if size > MAX_FILE_BYTES:
            raise InputError(
                f"{self.name}/{text(name)}: this member is over the limit of "
                f"{MAX_FILE_BYTES >> 30} GiB. Pack the archive without it."
            )
        return posixpath.normpath("/" + name.replace("\\", "/")).lstrip("/")

    def items(self, rows: Sequence[int]) -> Iterator[tuple[int, Item]]:
        with reading(self.name, "the archive", _REMEDY):
            yield from self._read({self.paths[row]: row for row in rows})


class Zip(_Archive):
    def _list(self) -> list[str]:
        check_count(self.name, self._declared_count())
        self.archive = zipfile.ZipFile(self.path)
        self.members = {
            self._admit(member.filename, member.file_size, count): member
            for count, member in enumerate(self.archive.infolist())
            if not member.is_dir()
        }
        return list(self.members)

    def _declared_count(self) -> int:
        """Return the count in a zip64's closing record. zipfile would first list every member."""
        with open(self.path, "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 2**17))
            record = re.search(rb"PK\x06\x06.{28}(.{8}).{16}PK\x06\x07", file.read(), re.S)
        return int.from_bytes(record[1], "little") if record else 0

    def _read(self, wanted: dict[str, int]) -> Iterator[tuple[int, bytes]]:
        for name, row in wanted.items():
            member = self.members[name]
            with self.archive.open(member) as file:
                yield row, file.read(member.file_size + 1)  # never more than it declared


class Tar(_Archive):
    def _list(self) -> list[str]:
        with tarfile.open(self.path) as archive:
            members = {
                self._admit(member.name, member.size, count): member
                for count, member in enumerate(archive)
                if not member.isdir()
            }
            # tarfile takes a cut between two members for the end of the archive.
            assert archive.fileobj is not None
            archive.fileobj.seek(archive.offset)
            rest = archive.fileobj.read(2**20)  # which also reaches gzip's checksum
            if len(rest) < tarfile.BLOCKSIZE or any(rest):
                raise tarfile.ReadError("it is cut short or damaged")
        self.members = {name: self._target(name, members) for name in members}
        return list(members)

    def _target(self, name: str, members: dict[str, tarfile.TarInfo]) -> tuple[int, int]:
        """Return where the bytes start, and their size. Links never lead out of the archive."""
        member: tarfile.TarInfo | None = members[name]
        for _ in range(8):
            if member is None or member.isreg():
                return (member.offset_data, member.size) if member else (0, 0)
            folder = posixpath.dirname(name) if member.issym() else ""
            name = self._admit(posixpath.join(folder, member.linkname), 0, 0)
            member = members.get(name)
        return 0, 0

    def _read(self, wanted: dict[str, int]) -> Iterator[tuple[int, bytes]]:
        # In stored order, because a compressed stream can only start again from its beginning.
        with tarfile.open(self.path) as archive:
            file: Any = archive.fileobj
            for name in sorted(wanted, key=self.members.__getitem__):
                start, size = self.members[name]
                file.seek(start)
                yield wanted[name], file.read(size)


ZIP = Kind("a .zip", lambda given: given.is_file(".zip"), Zip)
TAR = Kind("a .tar", lambda given: given.is_file(*TAR_ENDINGS), Tar)
