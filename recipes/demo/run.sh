#!/usr/bin/env bash
# Usage: run.sh [OPTIONS] [WORK]
#
# Every stage on synthetic voices, with nothing to download. WORK is ./svtool-demo by default.
# Stages: 0 voices, 1 features, 2 UBM, 3 TVM, 4 MFA, 5 vectors, 6 back ends, 7 scores, 8 error rates.

# shellcheck source=recipes/common/lib.sh
source "$(dirname "$0")/../common/lib.sh"
# shellcheck source=recipes/common/systems.sh
source "$root/recipes/common/systems.sh"

start demo svtool-demo "$@"
systems=${systems:-$(setting systems)}
check_systems
lists=$data exp=$work roles=''
sides() { enrol=$1 map='' test=$1 trials=$data/$1/trials; }

stage 0
step make-voices "$data" @voices
score_systems eval
evaluate_systems eval "$data/eval/trials"
gather
echo "These voices are synthetic: the error rates show that svtool works, not how it does on speech." >&2
cat "$work/results.tsv"
