"""Running an ONNX graph that takes frames and gives one vector, on onnxruntime."""

from collections.abc import Iterator
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import xxhash

from svtool.arrays import Floats
from svtool.errors import SvtoolError

LOADS_OTHER_FILES = "EPContext"  # onnxruntime's operator for a precompiled graph
FATAL_ONLY = 4  # of onnxruntime's log levels; its errors reach us as exceptions
QUOTED_ERROR_CHARACTERS = 300


class NoSpeakerNetwork(SvtoolError):
    """The reason why a graph cannot be used, which goes on from its name."""


def _messages(message: Any) -> Iterator[Any]:
    """A protobuf message and all that it holds, such as subgraphs and their tensors."""
    yield message
    for field in message.DESCRIPTOR.fields:
        if field.message_type is None:
            continue
        value = getattr(message, field.name)
        if not hasattr(value, "DESCRIPTOR"):  # a repeated field
            for item in value:
                yield from _messages(item)
        elif message.HasField(field.name):
            yield from _messages(value)


def _require_self_contained(content: bytes) -> None:
    """Refuses a graph that would have onnxruntime open another file."""
    import onnx
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load_model_from_string(content)
    except DecodeError:
        raise NoSpeakerNetwork("is not an ONNX file, or is cut short") from None
    if not model.graph.node:
        raise NoSpeakerNetwork("is not an ONNX file, or is empty")
    for part in _messages(model):
        if isinstance(part, onnx.TensorProto) and (part.data_location or part.external_data):
            raise NoSpeakerNetwork("keeps its weights in another file. Export it as one file")
        is_node = isinstance(part, onnx.NodeProto)
        if is_node and part.op_type == LOADS_OTHER_FILES:
            raise NoSpeakerNetwork("is precompiled, and may load other files")


def _reason(error: Exception) -> str:
    return " ".join(str(error).split())[:QUOTED_ERROR_CHARACTERS]


class OnnxGraph:
    """A loaded graph. Each call runs on the calling thread, and threads may call it side by side.

    Attributes:
        metadata: The file's own keys and values.
        input_name: Of its only input.
        output_name: Of the embedding.
        bands: The features of a frame, if the file fixes their number.
    """

    def __init__(self, content: bytes) -> None:
        import onnxruntime

        _require_self_contained(content)
        onnxruntime.disable_telemetry_events()
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = settings.inter_op_num_threads = 1
        settings.enable_mem_pattern = False  # it would keep a plan for every length
        settings.log_severity_level = FATAL_ONLY
        settings.add_session_config_entry("session.load_model_format", "ONNX")
        try:
            self._session = onnxruntime.InferenceSession(
                content, settings, ["CPUExecutionProvider"]
            )
        except Exception as error:  # onnxruntime's errors have no base of their own
            raise NoSpeakerNetwork(f"cannot be loaded: {_reason(error)}") from None
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self._read_signature()

    def _read_signature(self) -> None:
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 3 or inputs[0].type != "tensor(float)":
            described = ", ".join(f"{each.name} {each.shape}" for each in inputs) or "nothing"
            raise NoSpeakerNetwork(
                f"takes {described}, and a speaker network only floats of (batch, frames, bands)"
            )
        _, middle, last = (size if isinstance(size, int) else None for size in inputs[0].shape)
        if middle and last:
            raise NoSpeakerNetwork("takes a fixed number of frames. Export it with a dynamic one")
        self.input_name: str = inputs[0].name
        self.output_name: str = self._session.get_outputs()[-1].name
        self.bands = last or middle
        self._takes_frames_last = bool(middle)

    def __call__(self, frames: Floats) -> Floats:
        """The vector of some frames, (frames, bands)."""
        batch = np.ascontiguousarray(frames.T if self._takes_frames_last else frames)[None]
        try:
            (output,) = self._session.run([self.output_name], {self.input_name: batch})
        except Exception as error:
            raise NoSpeakerNetwork(f"failed on {len(frames)} frames: {_reason(error)}") from None
        if not isinstance(output, np.ndarray) or np.squeeze(output).ndim != 1:
            raise NoSpeakerNetwork(f"gives {np.shape(output)}, and not one vector for a recording")
        if not np.isfinite(output).all():
            raise NoSpeakerNetwork(f"gave values that are not finite for {len(frames)} frames")
        return output.ravel().astype(np.float32)


_loaded: WeakValueDictionary[bytes, OnnxGraph] = WeakValueDictionary()


def loaded_graph(content: np.ndarray) -> OnnxGraph:
    """The graph of a file's bytes. Both branches of a system share one, because it is slow to load."""
    key = xxhash.xxh3_128_digest(content.data)
    graph = _loaded.get(key) or OnnxGraph(content.tobytes())
    _loaded[key] = graph
    return graph
