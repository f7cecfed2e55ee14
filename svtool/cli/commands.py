"""The table of commands. It names stages and options as text, so listing it imports nothing."""

from typing import NamedTuple


class Command(NamedTuple):
    stage: str  # module of svtool.stages; the function has the command's name
    options: str  # module:class in svtool.options
    arguments: str  # inputs first, the output last
    summary: str
    example: str
    prints: bool = False  # it has a result to print
    writes: bool = False  # it prints, and yet its last argument is an output

    @property
    def has_output(self) -> bool:
        return self.writes or not self.prints


SECTIONS: dict[str, dict[str, Command]] = {
    "Whole systems": {
        "train": Command(
            "training",
            "system:TrainOptions",
            "DATA SYSTEM.h5",
            "Train a calibrated system on your recordings.",
            "my-voices system.h5",
            prints=True,
            writes=True,
        ),
        "adapt": Command(
            "adaptation",
            "system:AdaptOptions",
            "SYSTEM.h5 DATA NEW.h5",
            "Fit a system to another population or channel.",
            "system.h5 phone-calls phone-system.h5",
            prints=True,
            writes=True,
        ),
        "verify": Command(
            "decisions",
            "system:Decision",
            "SYSTEM.h5 KNOWN.wav... QUESTIONED.wav",
            "Weigh whether recordings are of one speaker.",
            "system.h5 interview.wav call.wav:2@10-42.5",
            prints=True,
        ),
        "enrol": Command(
            "decisions",
            "system:EnrolOptions",
            "SYSTEM.h5 [AUDIO|DATA]... GALLERY.h5",
            "Add, replace or remove speakers in a gallery.",
            "system.h5 first.wav second.wav gallery.h5 --speaker s01",
            prints=True,
            writes=True,
        ),
        "identify": Command(
            "decisions",
            "system:Identifying",
            "SYSTEM.h5 GALLERY.h5 QUESTIONED.wav",
            "Find a recording's speaker in a gallery, or nobody.",
            "system.h5 gallery.h5 call.wav:2",
            prints=True,
        ),
    },
    "From audio to vectors": {
        "extract-mfcc": Command(
            "features",
            "frontend:MfccOptions",
            "DATA FEATS.h5",
            "Compute the features of each utterance's voiced frames.",
            "data/train exp/train.feats.h5 --cmn sliding",
        ),
        "train-ubm": Command(
            "frame_models",
            "models:UbmOptions",
            "FEATS.h5 UBM.h5",
            "Train a universal background model by mixture splitting.",
            "exp/train.feats.h5 exp/ubm.h5 --components 256",
        ),
        "extract-stats": Command(
            "statistics",
            "models:StatsOptions",
            "MODEL.h5 FEATS.h5 STATS.h5",
            "Align frames once; the statistics then stand in for the features.",
            "exp/ubm.h5 exp/train.feats.h5 exp/train.stats.h5",
        ),
        "train-tvm": Command(
            "subspaces",
            "models:TvmOptions",
            "UBM.h5 FEATS.h5 TVM.h5",
            "Train a total variability model, the i-vector extractor.",
            "exp/ubm.h5 exp/train.stats.h5 exp/tvm.h5 --rank 200",
        ),
        "train-mfa": Command(
            "frame_models",
            "models:MfaOptions",
            "UBM.h5 FEATS.h5 MFA.h5",
            "Train a mixture of factor analysers.",
            "exp/ubm.h5 exp/train.feats.h5 exp/mfa.h5 --rank 20",
        ),
        "train-relevance": Command(
            "jfa",
            "models:RelevanceOptions",
            "UBM.h5 FEATS.h5 RELEVANCE.h5",
            "Train the data-dependent and adaptive relevance factors.",
            "exp/ubm.h5 exp/train.stats.h5 exp/relevance.h5",
        ),
        "extract-vectors": Command(
            "vectors",
            "models:VectorOptions",
            "MODEL.h5 FEATS.h5 VECTORS.h5",
            "Compute a supervector or latent vector for each utterance.",
            "exp/tvm.h5 exp/eval.feats.h5 exp/eval.ivector.h5",
        ),
        "join-vectors": Command(
            "vectors",
            "models:JoinOptions",
            "VECTORS.h5... JOINED.h5",
            "Lay the vectors of several models end to end.",
            "exp/gsv.h5 exp/mfasv.h5 exp/joined.h5",
        ),
    },
    "Back ends": {
        "train-plda": Command(
            "backends",
            "backend:PldaOptions",
            "VECTORS.h5 PLDA.h5",
            "Train PLDA, with the transforms in front of it.",
            "exp/train.ivector.h5 exp/plda.h5",
        ),
        "adapt-plda": Command(
            "backends",
            "backend:AdaptationOptions",
            "PLDA.h5 VECTORS.h5 ADAPTED.h5",
            "Adapt PLDA to unlabelled vectors from a new domain.",
            "exp/plda.h5 exp/calls.ivector.h5 exp/calls.plda.h5",
        ),
        "train-cosine": Command(
            "backends",
            "backend:TransformOptions",
            "VECTORS.h5 COSINE.h5",
            "Train transforms to stand in front of cosine scoring.",
            "exp/train.ivector.h5 exp/cosine.h5 --lda-dim 60",
        ),
        "train-svm": Command(
            "backends",
            "backend:SvmOptions",
            "VECTORS.h5 SVM.h5",
            "Train a linear SVM for each speaker, or keep a background for them.",
            "exp/enrol.gsv.h5 exp/svm.h5",
        ),
        "train-jfa": Command(
            "jfa",
            "models:JfaOptions",
            "UBM.h5 FEATS.h5 JFA.h5",
            "Train joint factor analysis, which scores statistics.",
            "exp/ubm.h5 exp/train.stats.h5 exp/jfa.h5 --voices 300 --channels 100",
        ),
        "score": Command(
            "scoring",
            "backend:ScoreOptions",
            "VECTORS.h5 TRIALS SCORES",
            "Score each trial, by cosine or with a model.",
            "exp/eval.ivector.h5 data/eval/trials exp/scores --model exp/plda.h5",
        ),
        "classify": Command(
            "classification",
            "backend:ClassifyOptions",
            "MODEL.h5 VECTORS.h5 RANKING",
            "Rank a closed set of speakers for each utterance.",
            "exp/plda.h5 exp/probe.h5 exp/ranking --enrol exp/enrol.h5",
        ),
        "train-calibration": Command(
            "calibration",
            "backend:CalibrationOptions",
            "SCORES... TRIALS CALIBRATION.h5",
            "Learn to turn scores into likelihood ratios, fusing several.",
            "exp/dev.jfa exp/dev.plda data/dev/trials exp/fusion.h5",
        ),
        "calibrate": Command(
            "calibration",
            "backend:CalibrateOptions",
            "CALIBRATION.h5 SCORES... LLRS",
            "Turn scores into natural-log likelihood ratios.",
            "exp/fusion.h5 exp/eval.jfa exp/eval.plda exp/eval.llrs",
        ),
    },
    "Evaluation": {
        "eval-eer": Command(
            "evaluation",
            "evaluation:EerOptions",
            "SCORES TRIALS",
            "Print the equal error rate and the detection cost.",
            "exp/scores data/eval/trials --costs sre08",
            prints=True,
        ),
        "eval-accuracy": Command(
            "classification",
            "evaluation:AccuracyOptions",
            "RANKING UTT2SPK",
            "Print the accuracy of identification, and the confusions.",
            "exp/ranking data/probe/utt2spk",
            prints=True,
        ),
        "compare": Command(
            "evaluation",
            "evaluation:CompareOptions",
            "FIRST SECOND KEY",
            "Test whether one system is better than another.",
            "exp/plda.scores exp/cosine.scores data/eval/trials",
            prints=True,
        ),
        "report": Command(
            "report",
            "evaluation:ReportOptions",
            "SCORES TRIALS REPORT.html",
            "Write one HTML page of metrics, plots and provenance.",
            "exp/scores data/eval/trials report.html --model system.h5",
        ),
        "plot-det": Command(
            "evaluation",
            "evaluation:DetOptions",
            "SCORES... TRIALS PLOT.png",
            "Draw the DET curves of several systems.",
            "exp/jfa.scores exp/plda.scores data/eval/trials exp/det.png",
        ),
        "tabulate": Command(
            "results",
            "",
            "INDEX RESULTS.tsv",
            "Gather JSON results, listed as `system set file`, into one table.",
            "exp/results.index exp/results.tsv",
        ),
        "summarise": Command(
            "results",
            "evaluation:SummaryOptions",
            "RESULTS.tsv TABLE.md",
            "Lay a recipe's EERs and costs out as a Markdown table.",
            "exp/results.tsv exp/table.md --set eval",
        ),
        "plot-study": Command(
            "results",
            "",
            "RESULTS.tsv OUT",
            "Draw the first paper's figures from a recipe's results.",
            "exp/results.tsv exp/figures",
        ),
    },
    "Data and files": {
        "prepare": Command(
            "data",
            "data:PrepareOptions",
            "CORPUS ROOT OUT",
            "List ahumada, kingline081, librispeech, sre08, voxceleb1 or a folder.",
            "librispeech /corpora/LibriSpeech data",
        ),
        "validate-data": Command(
            "validation",
            "data:ValidateOptions",
            "DATA",
            "Find every problem of a data directory, and write a clean copy.",
            "data/train --fix data/train-clean",
            prints=True,
        ),
        "subset-data": Command(
            "data",
            "data:SubsetOptions",
            "DATA OUT",
            "Write a data directory with some of the utterances.",
            "data/train data/held-out --speakers 40",
        ),
        "combine-data": Command(
            "data",
            "",
            "DATA... OUT",
            "Write one data directory with the utterances of several.",
            "data/sre04 data/sre06 data/train",
        ),
        "make-trials": Command(
            "data",
            "data:TrialsOptions",
            "DATA TRIALS",
            "Write a trial list from labelled utterances.",
            "data/eval data/eval/trials --thin 3",
        ),
        "make-voices": Command(
            "data",
            "data:VoicesOptions",
            "OUT",
            "Synthesise a small corpus of artificial voices, to try things on.",
            "voices --speakers 48",
        ),
        "merge": Command(
            "files",
            "base:Reading",
            "PART.h5... WHOLE.h5",
            "Join the shards of an archive or of scores.",
            "exp/feats.1.h5 exp/feats.2.h5 exp/feats.h5",
        ),
        "convert": Command(
            "conversion",
            "data:ConvertOptions",
            "SOURCE TARGET",
            "Convert to or from Kaldi's ark and scp, or NumPy's npz and npy.",
            "xvector.scp exp/xvector.h5 --utt2spk data/train/utt2spk",
        ),
        "info": Command(
            "files",
            "",
            "FILE.h5",
            "Describe an archive or a model.",
            "exp/tvm.h5",
            prints=True,
        ),
    },
}
COMMANDS = {name: command for section in SECTIONS.values() for name, command in section.items()}

# Commands that run other commands: module:name in svtool.cli, and summary.
RUNNERS = {
    "recipe": ("recipes:recipe", "Run an installed recipe, or copy it out to edit."),
    "run-steps": (
        "steps:run_steps",
        "Run those of a recipe's commands whose output is not current.",
    ),
}
