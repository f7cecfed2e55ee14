#!/usr/bin/env bash
# Usage: run.sh [OPTIONS] CORPUS WORK
#
# Jiang and Leung's verification study on VoxCeleb1. It has not been run on the corpus's audio.
# `--conf voxceleb1-full` trains on all 1,211 speakers, with 2,048 components and rank 400.
# Stages: 0 lists, 1 features, 2 UBM, 3 TVM, 4 MFA, 5 vectors, 6 back ends, 7 results, 8 timings.

# shellcheck source=recipes/common/lib.sh
source "$(dirname "$0")/../common/lib.sh"
# shellcheck source=recipes/common/jiang.sh
source "$root/recipes/common/jiang.sh"

start voxceleb1 '' "$@"
use_conf jiang jiang-verification voxceleb1

stage 0
step prepare voxceleb1 "$corpus" "$data" @prepare
jiang_study verification ubm train test
