#!/usr/bin/env bash
# Usage: run.sh [OPTIONS] TRAIN TEST WORK
#
# Speaker verification on any two Kaldi data directories, or folders of audio, with other speakers in
# each. The trials are TEST/trials or, if there is none, pairs of its utterances.
# Stages: 0 lists, 1 features, 2 UBM, 3 TVM and JFA, 4 MFA, 5 vectors, 6 PLDA, 7 scores, 8 all systems.
#
#   --study identification|verification   Jiang and Leung's study instead, at the paper's sizes
#   --study comparison                    You, Li, Ma and Lee's systems, with intervals

# shellcheck source=recipes/common/lib.sh
source "$(dirname "$0")/../common/lib.sh"
# shellcheck source=recipes/studies/systems.sh
source "$root/recipes/studies/systems.sh"

read_arguments "TRAIN TEST WORK" "$@"
case $study in
  identification | verification) exec bash "$(dirname "$0")/study.sh" "$@" ;;
  comparison) use_conf generic-comparison ;;
  *) use_conf generic ;;
esac
use_settings systems
choose_systems
exp=$work roles=$data/roles role_names=(z-cohort t-cohort s-cohort svm-background)
trial_list=${paths[1]}/trials
[[ -f $trial_list ]] || trial_list=$data/trials
sides() { enrol=$1 test=$1 map='' trials=$trial_list; }

if stage 0 "Lists"; then
  run svtool subset-data "${paths[0]}" "$data/train"
  run svtool subset-data "${paths[1]}" "$data/eval"
  held_out "$data/train" "$data/eval"
  [[ $trial_list == "$data/trials" ]] && run svtool make-trials --config "$conf/trials.conf" "$data/eval" "$trial_list"
  for role in {z,t,s}-cohort; do run svtool subset-data --per-speaker 1 "$data/train" "$roles/$role"; done
  wanted '*svm*' && run svtool subset-data --per-speaker 1 --invert "$data/train" "$roles/svm-background"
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
    run svtool score --model "$exp/$kind-plda/model.h5" "$exp/$kind/eval.h5" "$trial_list" "$scores"
    run --into "$scores.json" svtool eval-eer --config "$conf/eval.conf" "$scores" "$trial_list"
  done
fi

if stage 8 "The other systems, and the results"; then
  compare_systems eval
  print_results "$work/table.md"
fi
