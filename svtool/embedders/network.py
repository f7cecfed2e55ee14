"""A pretrained speaker network, such as WeSpeaker's and 3D-Speaker's, as an embedder."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svtool.arrays import Floats, divide_up, run_sums
from svtool.compute.threads import thread_map
from svtool.embedders.onnx_graph import NoSpeakerNetwork, OnnxGraph, loaded_graph
from svtool.errors import SvtoolError
from svtool.frontend.options import FrontendOptions


@dataclass(frozen=True)
class NetworkEmbedder:
    """An `Embedder` that runs an ONNX network on filter-bank features.

    Attributes:
        frontend: The features that the network was trained on.
        onnx: The bytes of its file.
        dimension: Of its vectors.
        window_frames: A longer recording goes through in equal windows, whose vectors are averaged.
        least_frames: A shorter one is repeated up to this, because networks pool over time.
    """

    frontend: FrontendOptions
    onnx: np.ndarray
    dimension: int
    window_frames: int = 4000
    least_frames: int = 20

    @cached_property
    def _graph(self) -> OnnxGraph:
        return loaded_graph(self.onnx)

    def load(self) -> None:
        """Loads the graph now, and keeps it for as long as the embedder lives."""
        _ = self._graph

    def _windows(self, frames: Floats) -> list[Floats]:
        if len(frames) < self.least_frames:
            return [np.resize(frames, (self.least_frames, frames.shape[1]))]
        return np.array_split(frames, divide_up(len(frames), self.window_frames))

    def embed(self, features: Sequence[Floats], speech_seconds: Floats) -> Floats:
        by_recording = [self._windows(frames) for frames in features]
        windows = [window for recording in by_recording for window in recording]
        try:
            vectors = np.array(list(thread_map(self._graph, windows)))
        except NoSpeakerNetwork as reason:
            raise SvtoolError(f"The network {reason}.") from None
        counts = np.array([len(recording) for recording in by_recording])
        return (run_sums(vectors, counts) / counts[:, None]).astype(np.float32)
