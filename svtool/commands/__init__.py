"""One file for each command, named after it, with its help, options, example and function.

A command's file imports only options at its top, and its function imports the code that does the
work. So help and shell completion answer without loading a numerical library.
"""

# Every command, in the order of `svtool --help` and of the reference.
SECTIONS: dict[str, tuple[str, ...]] = {
    "Whole systems": (
        "train",
        "copy-plan",
        "adapt",
        "verify",
        "enrol",
        "identify",
        "diarise",
        "cluster",
    ),
    "From audio to vectors": (
        "extract-mfcc",
        "train-ubm",
        "extract-stats",
        "train-tvm",
        "train-mfa",
        "train-relevance",
        "extract-vectors",
        "join-vectors",
    ),
    "Back ends": (
        "train-plda",
        "adapt-plda",
        "train-cosine",
        "train-svm",
        "train-jfa",
        "score",
        "classify",
        "train-calibration",
        "calibrate",
    ),
    "Evaluation": (
        "eval-eer",
        "eval-accuracy",
        "compare",
        "report",
        "plot-det",
        "tabulate",
        "summarise",
        "plot-study",
    ),
    "Data and files": (
        "prepare",
        "validate-data",
        "subset-data",
        "combine-data",
        "make-trials",
        "make-voices",
        "merge",
        "convert",
        "info",
    ),
}
NAMES = tuple(name for names in SECTIONS.values() for name in names)
