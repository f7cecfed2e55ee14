"""A gallery that a Python program holds, changes and searches without a file."""

from dataclasses import replace

import numpy as np

from svtool.archives.models import ModelFile
from svtool.archives.utterances import UtteranceRow, Utterances
from svtool.corpus.data import speaker_name
from svtool.errors import SvtoolError
from svtool.paths import PathLike
from svtool.system.gallery import Gallery, locked
from svtool.system.hearing import hear
from svtool.system.model import System
from svtool.system.options import Hearing
from svtool.system.recordings import Recordings, named
from svtool.system.search import Search


class MemoryGallery:
    """Enrolled speakers, as `Recogniser.gallery` gives them. Only `save` writes anything."""

    def __init__(self, system: ModelFile[System], path: PathLike | None = None) -> None:
        self.maker = system
        self._name = path or "The gallery"
        self._parts = [Gallery.read(path, system)] if path else []  # joined when they are needed
        self._changed: set[str] = set()
        self._search: Search | None = None

    def _whole(self) -> Gallery:
        if not self._parts:
            raise SvtoolError(f"{self._name} holds no utterances. Enrol somebody first.")
        if self._changed:
            self._parts, self._changed = [Gallery.join(self._parts, self._changed)], set()
        return self._parts[0]

    @property
    def speakers(self) -> list[str]:
        """Everyone's name, in order."""
        return sorted({name for part in self._parts for name in part.table.speakers})

    def enrol(self, speaker: str, recordings: Recordings, options: Hearing = Hearing()) -> None:
        """Adds one recording or several to a speaker, who may be new."""
        if isinstance(speaker, str):
            speaker = speaker_name(speaker)
        if not str(speaker).strip():
            raise SvtoolError("A speaker needs a name.")
        embeddings, facts = hear(self.maker, named(recordings, f"gallery[{speaker!r}]"), options)
        rows = [
            UtteranceRow("", speaker, each.speech_seconds, each.name, speaker) for each in facts
        ]
        self._parts.append(Gallery(Utterances.of_rows(rows), embeddings))
        self._changed.add(speaker)
        self._search = None

    def remove(self, speaker: str) -> None:
        """Drops a speaker with all their recordings."""
        if isinstance(speaker, str):
            speaker = speaker_name(speaker)
        if speaker not in self.speakers:
            raise SvtoolError(f"{self._name} has no speaker {speaker}.")
        self._parts, self._search = [self._whole().without({speaker})], None

    def save(self, path: PathLike) -> None:
        """Writes it as `svtool enrol` would, in place of any gallery that is there."""
        whole = self._whole()
        names = np.array([str(name) for name in whole.table.speakers], object)
        table = replace(whole.table, speakers=names, source_speakers=names)
        with locked(path):
            Gallery(table, whole.embeddings).write(path, self.maker)

    def search(self, system: System) -> Search:
        """The speakers, prepared for the maker or a system adapted from it. That is kept for next time."""
        if self._search is None or self._search.system is not system:
            whole = self._whole()
            if not len(whole.table):
                raise SvtoolError(f"{self._name} holds no utterances.")
            names, labels = whole.table.speaker_labels(self._name)
            self._search = Search(system, names, labels, whole.embeddings)
        return self._search
