"""The back ends that score one vector for each utterance.

Importing this module loads neither SciPy nor scikit-learn, which only training needs.
"""

from svtool.backend.cosine import Cosine
from svtool.backend.heavy_tailed import HeavyTailedPlda
from svtool.backend.one_against_one import OneAgainstOne
from svtool.backend.plda import Plda
from svtool.backend.svm import Svm

VectorScorer = Plda | HeavyTailedPlda | Cosine | Svm | OneAgainstOne
