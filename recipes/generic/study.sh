#!/usr/bin/env bash
# Usage: study.sh --study identification|verification [OPTIONS] TRAIN TEST WORK
#
# Jiang and Leung's study on any data. For identification, TEST has the speakers of TRAIN. run.sh calls this.

# shellcheck source=recipes/common/lib.sh
source "$(dirname "$0")/../common/lib.sh"
# shellcheck source=recipes/studies/sweeps.sh
source "$root/recipes/studies/sweeps.sh"

read_arguments "TRAIN TEST WORK" "$@"
use_conf "jiang-$study"
choose_sweeps
trial_list=${paths[1]}/trials
[[ -f $trial_list ]] || trial_list=$data/trials

if stage 0 "Lists"; then
  run svtool subset-data "${paths[0]}" "$data/train"
  run svtool subset-data "${paths[1]}" "$data/eval"
  [[ $study == verification && $trial_list == "$data/trials" ]] && run svtool make-trials "$data/eval" "$trial_list"
fi

study_on train eval "$trial_list"
