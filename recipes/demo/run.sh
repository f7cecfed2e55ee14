#!/usr/bin/env bash
# Usage: run.sh [OPTIONS] [WORK]
#
# Every stage on synthetic voices, with nothing to download. WORK is ./svtool-demo by default.
# Stages: 0 voices, 1 features, 2 UBM, 3 TVM and JFA, 4 MFA, 5 vectors, 6 PLDA, 7 scores, 8 all systems.

# shellcheck source=recipes/common/lib.sh
source "$(dirname "$0")/../common/lib.sh"
# shellcheck source=recipes/studies/systems.sh
source "$root/recipes/studies/systems.sh"

default_work=svtool-demo
read_arguments WORK "$@"
use_conf demo
use_settings systems
choose_systems
exp=$work
sides() { enrol=$1 test=$1 map='' trials=$data/$1/trials; }

if stage 0 "Synthetic voices"; then
  run svtool make-voices --config "$conf/voices.conf" "$data"
fi

if stage 1 "Features"; then
  for set in train eval; do
    run svtool extract-mfcc --config "$conf/mfcc.conf" "$data/$set" "$feats/$set.h5"
  done
fi

if stage 2 "Background model and statistics"; then
  run svtool train-ubm --config "$conf/ubm.conf" "$feats/train.h5" "$exp/ubm.h5"
  for set in train eval; do
    run svtool extract-stats --config "$conf/stats.conf" "$exp/ubm.h5" "$feats/$set.h5" "$stats/$set.h5"
  done
fi

if stage 3 "Models of the statistics"; then
  uses tvm &&
    run svtool train-tvm --config "$conf/tvm.conf" "$exp/ubm.h5" "$stats/train.h5" "$exp/tvm.h5"
  wanted 'jfa*' &&
    run svtool train-jfa --config "$conf/jfa.conf" "$exp/ubm.h5" "$stats/train.h5" "$exp/jfa.h5"
  wanted 'gmm-svm-adaptive*' &&
    run svtool train-relevance --config "$conf/relevance.conf" "$exp/ubm.h5" "$stats/train.h5" "$exp/relevance.h5"
fi

if uses mfa && stage 4 "Mixture of factor analysers"; then
  run svtool train-mfa --config "$conf/mfa.conf" "$exp/ubm.h5" "$feats/train.h5" "$exp/mfa.h5"
fi

if stage 5 "Vectors"; then
  for set in train eval; do
    wanted 'gsv-*' &&
      run svtool extract-vectors --config "$conf/gsv.conf" "$exp/ubm.h5" "$stats/$set.h5" "$exp/gsv/$set.h5"
    wanted 'ivector-*' &&
      run svtool extract-vectors --config "$conf/ivector.conf" "$exp/tvm.h5" "$stats/$set.h5" "$exp/ivector/$set.h5"
    wanted 'mfalv-*' &&
      run svtool extract-vectors --config "$conf/mfalv.conf" "$exp/mfa.h5" "$feats/$set.h5" "$exp/mfalv/$set.h5"
  done
fi

if stage 6 "PLDA"; then
  for kind in gsv ivector mfalv; do
    wanted "$kind-plda*" &&
      run svtool train-plda --config "$conf/plda.conf" "$exp/$kind/train.h5" "$exp/$kind-plda/model.h5"
  done
fi

if stage 7 "Scores and error rates"; then
  for kind in gsv ivector mfalv; do
    wanted "$kind-plda" || continue
    scores=$exp/$kind-plda/eval.scores
    run svtool score --model "$exp/$kind-plda/model.h5" "$exp/$kind/eval.h5" "$data/eval/trials" "$scores"
    run --into "$scores.json" svtool eval-eer --config "$conf/eval.conf" "$scores" "$data/eval/trials"
  done
fi

if stage 8 "The other systems, and the results"; then
  compare_systems eval
  echo "These voices are synthetic: the error rates show that svtool works, not how it does on speech." >&2
  print_results "$work/table.md"
fi
