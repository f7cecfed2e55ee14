#!/usr/bin/env bash
# Usage: run.sh [OPTIONS] CORPUS WORK
#
# Jiang and Leung's identification study on Kingline081. It has not been run on the licensed corpus.
# Stages: 0 lists, 1 features, 2 UBM, 3 TVM, 4 MFA, 5 vectors, 6 PLDA, 7 results, 8 sweeps and timings.
# Stages 3 to 7 make the first point of the three main sweeps.

# shellcheck source=recipes/common/lib.sh
source "$(dirname "$0")/../common/lib.sh"
# shellcheck source=recipes/studies/sweeps.sh
source "$root/recipes/studies/sweeps.sh"

read_arguments "CORPUS WORK" "$@"
use_conf kingline081
choose_sweeps

if stage 0 "Lists"; then
  run svtool prepare kingline081 --config "$conf/prepare.conf" "$corpus" "$data"
fi

if stage 1 "Features"; then
  for set in train test; do
    run svtool extract-mfcc --config "$conf/mfcc.conf" "$data/$set" "$feats/$set.h5"
  done
fi

if stage 2 "Background model and statistics"; then
  run svtool train-ubm --config "$conf/ubm.conf" "$feats/train.h5" "$work/ubm.h5"
  for set in train test; do
    run svtool extract-stats --config "$conf/stats.conf" "$work/ubm.h5" "$feats/$set.h5" "$stats/ubm/$set.h5"
  done
fi

tvm=$work/tvm/iter$iter.h5 mfa=$work/mfa/iter$iter.h5
if uses tvm && stage 3 "I-vector extractor"; then
  run svtool train-tvm --config "$conf/tvm.conf" --iters "$iter" "$work/ubm.h5" "$stats/ubm/train.h5" "$tvm"
fi

if uses mfa && stage 4 "Mixture of factor analysers, which aligns the frames itself"; then
  run svtool train-mfa --config "$conf/mfa.conf" --iters "$iter" "$work/ubm.h5" "$feats/train.h5" "$mfa"
  for set in train test; do
    run svtool extract-stats --config "$conf/stats.conf" "$mfa" "$feats/$set.h5" "$stats/mfa-iter$iter/$set.h5"
  done
fi

if stage 5 "Vectors"; then
  for set in train test; do
    wanted 'gsv-*' &&
      run svtool extract-vectors --beta "$beta" "$work/ubm.h5" "$stats/ubm/$set.h5" "$sweeps/gsv-beta$beta/$set.h5"
    wanted 'ivector-*' &&
      run svtool extract-vectors "$tvm" "$stats/ubm/$set.h5" "$sweeps/ivector-iter$iter/$set.h5"
    wanted 'mfalv-*' &&
      run svtool extract-vectors "$mfa" "$stats/mfa-iter$iter/$set.h5" "$sweeps/mfalv-iter$iter/$set.h5"
  done
fi

if stage 6 "PLDA"; then
  for point in "${first_points[@]}"; do
    run svtool train-plda --config "$conf/plda.conf" "$sweeps/$point/train.h5" "$sweeps/$point/plda.h5"
  done
fi

if stage 7 "Identification"; then
  for point in "${first_points[@]}"; do
    out=$sweeps/$point
    run svtool classify --enrol "$out/train.h5" "$out/plda.h5" "$out/test.h5" "$out/plda.ranking"
    run --into "$out/plda.json" svtool eval-accuracy --config "$conf/eval.conf" "$out/plda.ranking" "$out/test.h5"
  done
fi

if stage 8 "The whole sweeps, and the timings"; then
  run_study identification train train test
fi
