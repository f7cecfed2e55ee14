#!/usr/bin/env bash
# Usage: run.sh [OPTIONS] CORPUS WORK
#
# Speaker verification on LibriSpeech. CORPUS is the official download, with test-clean and any
# train-* or dev-* subsets, or a folder with `train` and `eval`.
# Stages: 0 lists, 1 features, 2 UBM, 3 TVM, 4 MFA, 5 vectors, 6 back ends, 7 scores, 8 error rates.
#
#   --study identification|verification   Jiang and Leung's study instead, at the paper's sizes
#   --study comparison                    You, Li, Ma and Lee's systems, with intervals

# shellcheck source=recipes/common/lib.sh
source "$(dirname "$0")/../common/lib.sh"
# shellcheck source=recipes/common/systems.sh
source "$root/recipes/common/systems.sh"
# shellcheck source=recipes/common/jiang.sh
source "$root/recipes/common/jiang.sh"

start librispeech '' "$@"

# eval, and any eval-*, pair utterances. long-long and long-short enrol speakers from whole
# chapters, and test on the utterances of another: whole, or cut short.
sides() {
  case $1 in
    long-long) enrol=enrol map=$data/enrol/spk2utt test=probe trials=$data/long.trials ;;
    long-short) enrol=enrol map=$data/enrol/spk2utt test=short trials=$data/long.trials ;;
    *) enrol=$1 map='' test=$1 trials=$data/$1/trials ;;
  esac
}

compare_systems() {
  local set sets=() name
  systems=${systems:-$(setting systems)} lists=$data exp=$work roles='z-cohort t-cohort s-cohort svm-background'
  check_systems
  for name in z t s; do step subset-data "$data/train" "$data/roles/$name-cohort" --per-speaker 1; done
  step subset-data "$data/train" "$data/roles/svm-background" --per-speaker 1 --invert
  run_steps
  for set in "$data"/eval*; do
    sets+=("${set##*/}")
    held_out "$data/train" "$set"
  done
  if [[ -d $data/probe ]]; then
    step subset-data "$data/probe" "$data/short" --first-seconds "$(setting short-seconds)"
    step make-trials "$data/probe" "$data/long.trials" --enrol "$data/enrol" --by-speaker
    sets+=(long-long long-short)
  fi
  score_systems "${sets[@]}"
  for set in "${sets[@]}"; do
    sides "$set"
    evaluate_systems "$set" "$trials"
  done
  gather
  svtool summarise ${force:+--force} "$work/results.tsv" "$work/table.md"
  cat "$work/results.tsv"
}

stage 0
step prepare librispeech "$corpus" "$data"
case $study in
  identification)
    use_conf jiang jiang-identification
    jiang_study identification enrol enrol probe
    ;;
  verification)
    use_conf jiang jiang-verification
    jiang_study verification train train eval
    ;;
  comparison)
    use_conf librispeech librispeech-you
    compare_systems
    ;;
  '') compare_systems ;;
  *) die "--study is identification, verification or comparison; not $study." ;;
esac
