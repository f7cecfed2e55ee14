"""What a system needs of anything that turns a recording into a vector."""

from collections.abc import Sequence
from typing import Protocol

from svtool.archives.model_kinds import EMBEDDERS, Accepted
from svtool.arrays import Floats
from svtool.frontend.options import FrontendOptions


class Embedder(Protocol):
    """A frozen dataclass, which is stored field by field: it holds all that shapes its vectors.

    Its class has a line in `EMBEDDERS`, in archives/model_kinds.py.
    """

    @property
    def frontend(self) -> FrontendOptions:
        """The features that it takes."""

    def embed(self, features: Sequence[Floats], speech_seconds: Floats) -> Floats:
        """A vector for each of several recordings.

        Args:
            features: Each recording's voiced frames: (frames, the front end's dimension).
            speech_seconds: Each recording's net speech: (recordings,).

        Returns:
            float32 (recordings, dimension).
        """


EMBEDDER: Accepted[Embedder] = Accepted(tuple(EMBEDDERS))
