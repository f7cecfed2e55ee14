#!/usr/bin/env bash
# Usage: run.sh [OPTIONS] CORPUS WORK
#
# Speaker verification on LibriSpeech. CORPUS is the official download, with test-clean and any
# train-* or dev-* subsets, or a folder with `train` and `eval`.
# Stages: 0 lists, 1 features, 2 UBM, 3 TVM, 4 MFA, 5 vectors, 6 back ends, 7 scores, 8 error rates.
#
#   --study identification|verification   Jiang and Leung's study instead, at the paper's sizes

# shellcheck source=recipes/common/lib.sh
source "$(dirname "$0")/../common/lib.sh"
# shellcheck source=recipes/common/systems.sh
source "$root/recipes/common/systems.sh"
# shellcheck source=recipes/common/jiang.sh
source "$root/recipes/common/jiang.sh"

start librispeech '' "$@"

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
  '')
    systems=${systems:-$(setting systems)}
    check_systems
    run_steps
    sets=()
    for folder in "$data"/eval*; do sets+=("${folder##*/}"); done
    verification_systems
    finish
    ;;
  *) die "--study is identification or verification, not $study." ;;
esac
