# shellcheck shell=bash disable=SC2154
# Jiang and Leung's study: every kind of vector with every back end, swept over β or over EM
# iterations, and the time that the three main methods take. recipe.conf has the grids.
#
# A point of a sweep, such as gsv-beta0.1 or ivector-iter2, has its files in $sweeps/POINT.

# Reads the grids. Sets `systems`, the first `beta` and `iter`, and `first_points` of the main sweeps.
choose_sweeps() {
  local name kinds backends kind backend system
  use_settings kinds tvm-kinds mfa-kinds backends betas iterations timing-components dimension
  list_setting betas betas '[0-9]*\.?[0-9]+(e-?[0-9]+)?'
  list_setting iterations iterations '0|[1-9][0-9]*'
  list_setting timing_components timing-components '[1-9][0-9]*'
  list_setting dimension dimension '[1-9][0-9]*'
  ((${#betas[@]} && ${#iterations[@]} && ${#dimension[@]})) ||
    die "In recipe.conf, --betas, --iterations and --dimension each need a value."
  mapfile -t iterations < <(printf '%s\n' "${iterations[@]}" | sort -nu)

  list_setting backends backends
  for name in kinds tvm-kinds mfa-kinds; do
    list_setting kinds "$name"
    if [[ $name == kinds && -n $network ]]; then kinds+=(network); fi
    for kind in "${kinds[@]}"; do
      for backend in "${backends[@]}"; do $some_systems || systems+=("$kind-$backend"); done
    done
  done
  for system in "${systems[@]}"; do
    [[ $system =~ ^([a-z0-9_]+)-(cosine|plda|htplda|svm)$ && -n ${kind_of[${BASH_REMATCH[1]}]:-} ]] ||
      die "There is no system $system. A name is KIND-cosine, -plda, -htplda or -svm. The kinds are ${!kind_of[*]}."
  done

  sweeps=$work/sweeps beta=${betas[0]} iter=${iterations[0]} first_points=()
  for name in "gsv-beta$beta" "ivector-iter$iter" "mfalv-iter$iter"; do
    if wanted "${name%%-*}-plda"; then first_points+=("$name"); fi
  done
}

# The names of the kinds of this run's systems, in their order.
wanted_kinds() { printf '%s\n' "${systems[@]%-*}" | awk '!seen[$0]++'; }

# train_back_end BACKEND FOLDER
train_back_end() {
  local files=("$2/$train_set.h5" "$2/$1.h5")
  case $1 in
    cosine) need svtool train-cosine --config "$conf/cosine.conf" "${files[@]}" ;;
    plda) need svtool train-plda --config "$conf/plda.conf" "${files[@]}" ;;
    htplda) need svtool train-plda --config "$conf/htplda.conf" "${files[@]}" ;;
    svm) need svtool train-svm --config "$conf/svm.conf" "${files[@]}" ;;
  esac
}

# assess NAME SUFFIX: the vectors of one point of a sweep, with each of their back ends.
assess() {
  local name=$1 suffix=$2 folder=$sweeps/$1$2 system backend out enrolment
  for system in "${systems[@]}"; do
    [[ $system == "$name"-* ]] || continue
    backend=${system#*-} out=$folder/${system#*-}
    train_back_end "$backend" "$folder"
    if [[ $task == verification ]]; then
      need svtool score --model "$out.h5" "$folder/$test_set.h5" "$trials" "$out.scores"
      need --into "$out.json" svtool eval-eer --config "$conf/eval.conf" "$out.scores" "$trials"
    else
      enrolment=(--enrol "$folder/$train_set.h5")
      if [[ $backend == svm ]]; then enrolment=(); fi # it holds its speakers
      need svtool classify "${enrolment[@]}" "$out.h5" "$folder/$test_set.h5" "$out.ranking"
      need --into "$out.json" svtool eval-accuracy --config "$conf/eval.conf" "$out.ranking" "$folder/$test_set.h5"
    fi
    record "$system$suffix" "$test_set" "$out.json"
  done
}

# sweep_point NAME SUFFIX MODEL STATS [OPTIONS]
sweep_point() {
  local set
  for set in "$train_set" "$test_set"; do
    need svtool extract-vectors --kind "${kind_of[$1]}" "${@:5}" "$3" "$4/$set.h5" "$sweeps/$1$2/$set.h5"
  done
  assess "$1" "$2"
}

assess_network() {
  local set
  for set in "$train_set" "$test_set"; do
    run svtool extract-vectors --config "$conf/network.conf" "$network" "$data/$set" "$sweeps/network/$set.h5"
  done
  assess network ''
}

# The UBM's kinds, over β. One that has no relevance factor has a single point.
sweep_supervectors() {
  local name beta
  for name in $(wanted_kinds); do
    [[ ${extractor_of[$name]} == ubm ]] || continue
    if ! ${takes_beta[$name]}; then
      sweep_point "$name" '' "$work/ubm.h5" "$stats/ubm"
      continue
    fi
    for beta in "${betas[@]}"; do sweep_point "$name" "-beta$beta" "$work/ubm.h5" "$stats/ubm" --beta "$beta"; done
  done
}

# sweep_iterations tvm|mfa: that model's kinds. Each iteration goes on from the model of the one before.
sweep_iterations() {
  local iter model aligned=$stats/ubm set name reached=0 going_on=()
  uses "$1" || return 0
  for iter in "${iterations[@]}"; do
    model=$work/$1/iter$iter.h5
    going_on+=(--iters $((iter - reached)) "$work/ubm.h5")
    if [[ $1 == tvm ]]; then
      need svtool train-tvm --config "$conf/tvm.conf" "${going_on[@]}" "$aligned/$train_set.h5" "$model"
    else
      need svtool train-mfa --config "$conf/mfa.conf" "${going_on[@]}" "$feats/$train_set.h5" "$model"
      aligned=$stats/mfa-iter$iter
      for set in "$train_set" "$test_set"; do
        need svtool extract-stats --config "$conf/stats.conf" "$model" "$feats/$set.h5" "$aligned/$set.h5"
      done
    fi
    for name in $(wanted_kinds); do
      if [[ ${extractor_of[$name]} == "$1" ]]; then sweep_point "$name" "-iter$iter" "$model" "$aligned"; fi
    done
    reached=$iter going_on=(--init "$model")
  done
}

# A step's stamp holds the time that it took and the size of its output.
time_against_components() {
  local size folder set kind
  for size in "${timing_components[@]}"; do
    folder=$work/timing/$size
    run svtool train-ubm --config "$conf/ubm.conf" --components "$size" "$feats/$ubm_set.h5" "$folder/ubm.h5"
    run svtool train-tvm --config "$conf/tvm.conf" --iters 1 --rank $((size * dimension)) \
      "$folder/ubm.h5" "$feats/$train_set.h5" "$folder/tvm.h5"
    run svtool train-mfa --config "$conf/mfa.conf" --iters 1 --rank "$dimension" \
      "$folder/ubm.h5" "$feats/$train_set.h5" "$folder/mfa.h5"
    for set in "$train_set" "$test_set"; do
      run svtool extract-vectors --config "$conf/timing-gsv.conf" "$folder/ubm.h5" "$feats/$set.h5" "$folder/gsv-$set.h5"
      run svtool extract-vectors "$folder/tvm.h5" "$feats/$set.h5" "$folder/ivector-$set.h5"
      run svtool extract-vectors "$folder/mfa.h5" "$feats/$set.h5" "$folder/mfalv-$set.h5"
    done
    for kind in gsv ivector mfalv; do
      record "$kind-components$size" training "$folder/.${extractor_of[$kind]}.h5.stamp"
      for set in "$train_set" "$test_set"; do record "$kind-components$size" "$set" "$folder/.$kind-$set.h5.stamp"; done
    done
  done
}

# run_study identification|verification UBM_SET TRAINING_SET TEST_SET [TRIALS]: all that follows the
# UBM and its statistics in $stats/ubm.
run_study() {
  task=$1 ubm_set=$2 train_set=$3 test_set=$4 trials=${5:-}
  sweep_supervectors
  sweep_iterations tvm
  sweep_iterations mfa
  if uses network; then assess_network; fi
  $some_systems || time_against_components
  gather_results
  run svtool plot-study "$work/results.tsv" "$work/figures"
  print_results "$work/figures/summary.md"
}

# study_on TRAINING_SET TEST_SET [TRIALS]: stages 1 to 8 of --study, for a corpus that is not the paper's.
study_on() {
  local set
  if stage 1 "Features"; then
    if [[ $study == verification ]]; then held_out "$data/$1" "$data/$2"; fi
    for set in "$1" "$2"; do
      run svtool extract-mfcc --config "$conf/mfcc.conf" "$data/$set" "$feats/$set.h5"
    done
  fi
  if stage 2 "Background model and statistics"; then
    run svtool train-ubm --config "$conf/ubm.conf" "$feats/$1.h5" "$work/ubm.h5"
    for set in "$1" "$2"; do
      run svtool extract-stats --config "$conf/stats.conf" "$work/ubm.h5" "$feats/$set.h5" "$stats/ubm/$set.h5"
    done
  fi
  if stage 8 "The sweeps and the timings"; then
    run_study "$study" "$1" "$@"
  fi
}
