#!/usr/bin/env bash
# Usage: run.sh [OPTIONS] CORPUS WORK
#
# Speaker verification on LibriSpeech. CORPUS is the official download, with test-clean and any
# train-* or dev-* subsets, or a folder with `train` and `eval`.
# Stages: 0 lists, 1 features, 2 UBM, 3 TVM and JFA, 4 MFA, 5 vectors, 6 PLDA, 7 scores, 8 all systems.
#
#   --study identification|verification   Jiang and Leung's study instead, at the paper's sizes
#   --study comparison                    You, Li, Ma and Lee's systems, with intervals

# shellcheck source=recipes/common/lib.sh
source "$(dirname "$0")/../common/lib.sh"
# shellcheck source=recipes/studies/systems.sh
source "$root/recipes/studies/systems.sh"

read_arguments "CORPUS WORK" "$@"
case $study in
  identification | verification) exec bash "$(dirname "$0")/study.sh" "$@" ;;
  comparison) use_conf librispeech-comparison ;;
  *) use_conf librispeech ;;
esac
use_settings systems short-seconds
choose_systems
exp=$work roles=$data/roles role_names=(z-cohort t-cohort s-cohort svm-background)

# eval, and any eval-*, pair utterances. long-long and long-short enrol speakers from whole
# chapters, and test on the utterances of another: whole, or cut short.
sides() {
  case $1 in
    long-long) enrol=enrol test=probe map=$data/enrol/spk2utt trials=$data/long.trials ;;
    long-short) enrol=enrol test=short map=$data/enrol/spk2utt trials=$data/long.trials ;;
    *) enrol=$1 test=$1 map='' trials=$data/$1/trials ;;
  esac
}
paired=(eval)
for folder in "$corpus"/eval-*/; do [[ -d $folder ]] && paired+=("$(basename "$folder")"); done

if stage 0 "Lists"; then
  run svtool prepare librispeech "$corpus" "$data"
  for set in "${paired[@]}"; do held_out "$data/train" "$data/$set"; done
  for role in {z,t,s}-cohort; do run svtool subset-data --per-speaker 1 "$data/train" "$roles/$role"; done
  run svtool subset-data --per-speaker 1 --invert "$data/train" "$roles/svm-background"
  if prepared "$data/probe"; then
    run svtool subset-data --first-seconds "${setting[short-seconds]}" "$data/probe" "$data/short"
    run svtool make-trials --enrol "$data/enrol" --by-speaker "$data/probe" "$data/long.trials"
  fi
fi
sets=(train "${paired[@]}") tests=("${paired[@]}")
if prepared "$data/probe"; then sets+=(enrol probe short) tests+=(long-long long-short); fi

if stage 1 "Features"; then
  for set in "${sets[@]}"; do
    run svtool extract-mfcc --config "$conf/mfcc.conf" "$data/$set" "$feats/$set.h5"
  done
fi

if stage 2 "Background model and statistics"; then
  run svtool train-ubm --config "$conf/ubm.conf" "$feats/train.h5" "$exp/ubm.h5"
  for set in "${sets[@]}"; do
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
  for set in "${sets[@]}"; do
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

if stage 8 "The other systems and tests, and the results"; then
  compare_systems "${tests[@]}"
  print_results "$work/table.md"
fi
