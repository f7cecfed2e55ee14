"""A function for each command, and the options that they take.

from svtool import api

api.train_ubm("feats.h5", "ubm.h5", api.UbmOptions(components=256))
"""

from svtool.options.backend import (
    AdaptationOptions,
    CalibrateOptions,
    CalibrationOptions,
    ClassifyOptions,
    PldaOptions,
    ScoreOptions,
    SvmOptions,
    TransformOptions,
)
from svtool.options.base import Reading
from svtool.options.data import (
    ConvertOptions,
    PrepareOptions,
    SubsetOptions,
    TrialsOptions,
    ValidateOptions,
    VoicesOptions,
)
from svtool.options.evaluation import (
    AccuracyOptions,
    CompareOptions,
    DetOptions,
    EerOptions,
    ReportOptions,
    SummaryOptions,
)
from svtool.options.frontend import MfccOptions
from svtool.options.models import (
    JfaOptions,
    JoinOptions,
    MfaOptions,
    RelevanceOptions,
    StatsOptions,
    TvmOptions,
    UbmOptions,
    VectorOptions,
)
from svtool.options.system import AdaptOptions, Decision, EnrolOptions, Identifying, TrainOptions
from svtool.stages.adaptation import adapt
from svtool.stages.backends import adapt_plda, train_cosine, train_plda, train_svm
from svtool.stages.calibration import calibrate, train_calibration
from svtool.stages.classification import classify, eval_accuracy
from svtool.stages.conversion import convert
from svtool.stages.data import combine_data, make_trials, make_voices, prepare, subset_data
from svtool.stages.decisions import enrol, identify, verify
from svtool.stages.evaluation import compare, eval_eer, plot_det
from svtool.stages.features import extract_mfcc
from svtool.stages.files import info, merge
from svtool.stages.frame_models import train_mfa, train_ubm
from svtool.stages.jfa import train_jfa, train_relevance
from svtool.stages.report import report
from svtool.stages.results import plot_study, summarise, tabulate
from svtool.stages.scoring import score
from svtool.stages.statistics import extract_stats
from svtool.stages.subspaces import train_tvm
from svtool.stages.training import train
from svtool.stages.validation import validate_data
from svtool.stages.vectors import extract_vectors, join_vectors

__all__ = [
    "AccuracyOptions",
    "AdaptOptions",
    "AdaptationOptions",
    "CalibrateOptions",
    "CalibrationOptions",
    "ClassifyOptions",
    "CompareOptions",
    "ConvertOptions",
    "Decision",
    "DetOptions",
    "EerOptions",
    "EnrolOptions",
    "Identifying",
    "JfaOptions",
    "JoinOptions",
    "MfaOptions",
    "MfccOptions",
    "PldaOptions",
    "PrepareOptions",
    "Reading",
    "RelevanceOptions",
    "ReportOptions",
    "ScoreOptions",
    "StatsOptions",
    "SubsetOptions",
    "SummaryOptions",
    "SvmOptions",
    "TrainOptions",
    "TransformOptions",
    "TrialsOptions",
    "TvmOptions",
    "UbmOptions",
    "ValidateOptions",
    "VectorOptions",
    "VoicesOptions",
    "adapt",
    "adapt_plda",
    "calibrate",
    "classify",
    "combine_data",
    "compare",
    "convert",
    "enrol",
    "eval_accuracy",
    "eval_eer",
    "extract_mfcc",
    "extract_stats",
    "extract_vectors",
    "identify",
    "info",
    "join_vectors",
    "make_trials",
    "make_voices",
    "merge",
    "plot_det",
    "plot_study",
    "prepare",
    "report",
    "score",
    "subset_data",
    "summarise",
    "tabulate",
    "train",
    "train_calibration",
    "train_cosine",
    "train_jfa",
    "train_mfa",
    "train_plda",
    "train_relevance",
    "train_svm",
    "train_tvm",
    "train_ubm",
    "validate_data",
    "verify",
]
