# shellcheck shell=bash disable=SC2154
# A table of verification systems, on the models that the recipe has trained. A name is one of
#   KIND-BACKEND   any kind of vector or `network`, then cosine, plda, htplda or svm
#   gmm-ubm, gmm-svm, gmm-svm-adaptive, jfa
# and may end in -znorm, -tnorm, -ztnorm, -snorm or -asnorm.
#
# The recipe sets `exp`, the folder of its models, features and statistics. It defines `sides SET`,
# which sets `enrol` and `test` (the names of data sets), `map` (an --enrol-map, if any) and `trials`.
# A role, such as `nap` or `z-cohort`, uses the utterances of $roles/ROLE if it is in `role_names`,
# and else all of `train`.

role_names=()

# Takes the systems from recipe.conf if there is no --systems, and checks their names.
choose_systems() {
  local system norm='(-(z|t|zt|s|as)norm)?'
  if ! $some_systems; then
    list_setting systems systems
    if [[ -n $network ]]; then systems+=(network-cosine network-plda); fi
  fi
  for system in "${systems[@]}"; do
    [[ $system =~ ^(gmm-ubm|gmm-svm|gmm-svm-adaptive|jfa)$norm$ ]] && continue
    [[ $system =~ ^([a-z0-9_]+)-(cosine|plda|htplda|svm)$norm$ && -n ${kind_of[${BASH_REMATCH[1]}]:-} ]] && continue
    die "There is no system $system. A name is gmm-ubm, gmm-svm, gmm-svm-adaptive, jfa, or KIND-cosine, -plda," \
      "-htplda or -svm; then perhaps -znorm, -tnorm, -ztnorm, -snorm or -asnorm. The kinds are ${!kind_of[*]}."
  done
}

has_role() { [[ " ${role_names[*]} " == *" $1 "* ]]; }

# extract NAME SET FILE [OPTIONS]: the vectors of a kind, or the statistics or features themselves.
extract() {
  local name=$1 set=$2 file=$3 kind=${kind_of[$1]:-} input=$exp/stats/$2.h5
  shift 3
  case $name in
    feats | stats) need svtool merge "$@" "$exp/$name/$set.h5" "$file" ;;
    network) need svtool extract-vectors --config "$conf/network.conf" "$@" "$network" "${lists:-$data}/$set" "$file" ;;
    gumi-adaptive) need svtool extract-vectors --kind gumi --adaptive "$@" "$exp/relevance.h5" "$input" "$file" ;;
    *)
      if [[ ${extractor_of[$name]} == mfa ]]; then input=$exp/feats/$set.h5; fi
      need svtool extract-vectors --config "$conf/$kind.conf" --kind "$kind" "$@" \
        "$exp/${extractor_of[$name]}.h5" "$input" "$file"
      ;;
  esac
}

# use_set NAME SET: sets `file` to what a back end reads of a data set.
use_set() {
  file=$exp/$1/$2.h5
  if [[ $1 != feats && $1 != stats ]]; then extract "$1" "$2" "$file"; fi
}

# use_role NAME ROLE: the same for the part of `train` that has a role.
use_role() {
  if has_role "$2"; then
    file=$exp/$1/$2.h5
    extract "$1" train "$file" --subset "$roles/$2/utt2spk"
  else
    use_set "$1" train
  fi
}

# A second extractor, such as that of ivector2, has roles of its own: plda2 and s-cohort2.
own_role() { if has_role "$1${material//[!0-9]/}"; then echo "$1${material//[!0-9]/}"; else echo "$1"; fi; }

# train_back_end BASE: sets `model`, and `material` to the name of what it scores.
train_back_end() {
  material=${1%-*} model=$exp/$1/model.h5
  case $1 in
    gmm-ubm) material=feats model=$exp/ubm.h5 ;;
    jfa) material=stats model=$exp/jfa.h5 ;;
    gmm-svm*)
      material=gumi${1#gmm-svm}
      use_role "$material" nap
      need svtool train-cosine --config "$conf/nap.conf" "$file" "$exp/$1/nap.h5"
      use_role "$material" svm-background
      need svtool train-svm --config "$conf/svm.conf" --background --transforms "$exp/$1/nap.h5" "$file" "$model"
      ;;
    *-svm)
      use_role "$material" svm-background
      need svtool train-svm --config "$conf/vector-svm.conf" --background "$file" "$model"
      ;;
    *)
      use_role "$material" "$(own_role plda)"
      case $1 in
        *-cosine) need svtool train-cosine --config "$conf/cosine.conf" "$file" "$model" ;;
        *-plda) need svtool train-plda --config "$conf/plda.conf" "$file" "$model" ;;
        *-htplda) need svtool train-plda --config "$conf/htplda.conf" "$file" "$model" ;;
      esac
      ;;
  esac
}

# normalise z|t|zt|s|as: adds to `options`.
normalise() {
  local side
  options+=(--norm "$1")
  if [[ $1 == *s ]]; then
    use_role "$material" "$(own_role s-cohort)"
    options+=(--z-cohort "$file" --t-cohort "$file")
    return
  fi
  for side in z t; do
    [[ $1 == *$side* ]] || continue
    use_role "$material" "$side-cohort"
    options+=("--$side-cohort" "$file")
  done
}

# score_system SYSTEM SET: writes $exp/SYSTEM/SET.scores.
score_system() {
  local base=$1 options=() material model file enrol test map trials
  if [[ $1 == *norm ]]; then base=${1%-*}; fi
  train_back_end "$base"
  if [[ $1 =~ -([a-z]+)norm$ ]]; then normalise "${BASH_REMATCH[1]}"; fi

  sides "$2"
  if [[ $base == gmm-svm* && $map == */spk2utt ]]; then
    # The relevance factor is about duration, so a speaker's utterances become one long one.
    extract "$material" "$enrol" "$exp/$material/$enrol-pooled.h5" --by-speaker
    options+=(--enrol "$exp/$material/$enrol-pooled.h5")
  elif [[ $enrol != "$test" ]]; then
    use_set "$material" "$enrol"
    options+=(--enrol "$file" --enrol-map "$map")
  fi
  use_set "$material" "$test"
  options+=(--model "$model" "$file" "$trials" "$exp/$1/$2.scores")
  if [[ $base == gmm-ubm ]]; then
    need svtool score --config "$conf/gmm-ubm.conf" "${options[@]}"
  else
    need svtool score "${options[@]}"
  fi
}

# score_systems SET: every system of this run.
score_systems() {
  local system
  for system in "${systems[@]}"; do score_system "$system" "$1"; done
}

# evaluate_systems SET TRIALS [OPTIONS]: records the error rates of their scores below $work.
evaluate_systems() {
  local system scores
  for system in "${systems[@]}"; do
    scores=$work/$system/$1.scores
    need --into "$scores.json" svtool eval-eer --config "$conf/eval.conf" "${@:3}" "$scores" "$2"
    record "$system" "$1" "$scores.json"
  done
}

# plot_systems SET TRIALS: the DET curves of every system that has a result on this set.
plot_systems() {
  local system set file curves=() labels=()
  while IFS=$'\t' read -r system set file; do
    if [[ $set == "$1" ]]; then curves+=("$work/${file%.json}") labels+=(--label "$system"); fi
  done <<<"$index"
  run svtool plot-det --config "$conf/det.conf" "${labels[@]}" "${curves[@]}" "$2" "$work/figures/det-$1.png"
}

# compare_systems SET...: scores, evaluates and plots every system on each set.
compare_systems() {
  local set enrol test map trials
  for set in "$@"; do
    sides "$set"
    score_systems "$set"
    evaluate_systems "$set" "$trials"
  done
  gather_results
  for set in "$@"; do
    sides "$set"
    plot_systems "$set" "$trials"
  done
  run svtool summarise "$work/results.tsv" "$work/table.md"
}
