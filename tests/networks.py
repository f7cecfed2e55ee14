"""Small ONNX speaker networks with random weights, in each toolkit's form."""

import kaldi_native_fbank as knf
import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

SHERPA = {"framework": "3d-speaker", "sample_rate": "16000", "normalize_samples": "1"}


def network(path, names=("x", "embedding"), bands=80, frames_last=False, pooled=True, **metadata):
    """Writes the mean over time of one rectified layer."""
    weights = np.random.default_rng(0).normal(size=(bands, 48)).astype("f4") / 10
    nodes = [
        helper.make_node(
            "Transpose", [names[0]], ["rows"], perm=[0, 2, 1] if frames_last else [0, 1, 2]
        ),
        helper.make_node("MatMul", ["rows", "weights"], ["linear"]),
        helper.make_node("Relu", ["linear"], ["hidden"]),
        helper.make_node(
            "ReduceMean", ["hidden"], [names[1]], axes=[1 if pooled else 2], keepdims=0
        ),
    ]
    shape = ["batch", bands, "frames"] if frames_last else ["batch", "frames", bands]
    graph = helper.make_graph(
        nodes,
        "small",
        [helper.make_tensor_value_info(names[0], TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(names[1], TensorProto.FLOAT, None)],
        [numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


def kaldi_bands(samples, window="povey", full_scale=1, bands=80, rate=16000):
    """kaldi-native-fbank's features, less their mean."""
    options = knf.FbankOptions()
    options.frame_opts.dither = 0
    options.frame_opts.samp_freq = rate
    options.frame_opts.window_type = window
    options.mel_opts.num_bins = bands
    fbank = knf.OnlineFbank(options)
    fbank.accept_waveform(rate, (samples * full_scale).tolist())
    fbank.input_finished()
    frames = np.array([fbank.get_frame(index) for index in range(fbank.num_frames_ready)])
    return frames - frames.mean(axis=0)


def run_onnx(path, frames):
    session = onnxruntime.InferenceSession(path)
    return session.run(None, {session.get_inputs()[0].name: frames[None].astype("f4")})[0][0]
