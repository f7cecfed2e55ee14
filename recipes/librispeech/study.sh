#!/usr/bin/env bash
# Usage: study.sh --study identification|verification [OPTIONS] CORPUS WORK
#
# Jiang and Leung's study on LibriSpeech. run.sh calls this.

# shellcheck source=recipes/common/lib.sh
source "$(dirname "$0")/../common/lib.sh"
# shellcheck source=recipes/studies/sweeps.sh
source "$root/recipes/studies/sweeps.sh"

read_arguments "CORPUS WORK" "$@"
use_conf "jiang-$study"
choose_sweeps

if stage 0 "Lists"; then
  run svtool prepare librispeech "$corpus" "$data"
fi

if [[ $study == identification ]]; then
  study_on enrol probe
else
  study_on train eval "$data/eval/trials"
fi
