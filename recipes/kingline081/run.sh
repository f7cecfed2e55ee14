#!/usr/bin/env bash
# Usage: run.sh [OPTIONS] CORPUS WORK
#
# Jiang and Leung's identification study on Kingline081. It has not been run on the licensed corpus.
# Stages: 0 lists, 1 features, 2 UBM, 3 TVM, 4 MFA, 5 vectors, 6 back ends, 7 results, 8 timings.

# shellcheck source=recipes/common/lib.sh
source "$(dirname "$0")/../common/lib.sh"
# shellcheck source=recipes/common/jiang.sh
source "$root/recipes/common/jiang.sh"

start kingline081 '' "$@"
use_conf jiang jiang-identification kingline081

stage 0
step prepare kingline081 "$corpus" "$data" @prepare
jiang_study identification train train test
