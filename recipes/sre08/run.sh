#!/usr/bin/env bash
# Usage: run.sh [OPTIONS] --conf DIR CORPUS WORK
#
# You, Li, Ma and Lee's comparison on NIST SRE 2008, by gender. It has not been run on the licensed
# corpus. DIR/recipe.conf names your training data: see conf/sre08/recipe.conf.
# Stages: 0 lists, 1 features, 2 UBM, 3 TVM and Φ, 5 vectors, 6 back ends, 7 scores, 8 error rates.

# shellcheck source=recipes/common/lib.sh
source "$(dirname "$0")/../common/lib.sh"
# shellcheck source=recipes/common/systems.sh
source "$root/recipes/common/systems.sh"

start sre08 '' "$@"
systems=${systems:-$(setting systems)}
check_systems

stage 0
# combine OUT DATA...: with no options, subset-data copies a lone directory.
combine() { if (($# > 2)); then step combine-data "${@:2}" "$1"; else step subset-data "$2" "$1"; fi; }

step prepare sre08 "$corpus" "$data" @prepare
roles='' everything=()
for name in $(words roles); do
  folders=()
  while IFS= read -r folder; do
    if [[ $folder == /* ]]; then folders+=("$folder"); elif [[ -n $folder ]]; then folders+=("$corpus/$folder"); fi
  done < <(settings "$name")
  ((${#folders[@]})) || die "recipe.conf names no data directory for --$name. See $root/conf/sre08/recipe.conf."
  combine "$data/roles/$name" "${folders[@]}"
  roles+=" $name" everything+=("$data/roles/$name")
done
combine "$data/train" "${everything[@]}"
run_steps
# The lists do not say who speaks, but a recording that is in both would show.
for folder in "$data"/[fm]/{short2,short3,10sec}; do
  if [[ -d $folder ]]; then held_out "$data/train" "$folder"; fi
done

sides() { enrol=short2 map=$lists/short2/models test=$1 trials=$lists/$1/trials; }
genders=()
for gender in f m; do
  [[ -d $data/$gender ]] || continue
  genders+=("$gender") lists=$data/$gender exp=$work/$gender
  stage 0
  step subset-data "$data/train" "$lists/train" --gender "$gender"
  for name in $roles; do step subset-data "$data/roles/$name" "$lists/roles/$name" --gender "$gender"; done
  for set in short3 10sec; do
    if [[ -d $lists/$set ]]; then score_systems "$set"; fi
  done
done

for set in short3 10sec; do
  [[ -f $data/$set.trials ]] || continue
  stage 8
  for system in ${systems//,/ }; do
    parts=()
    for gender in "${genders[@]}"; do
      if [[ -d $data/$gender/$set ]]; then parts+=("$work/$gender/$system/$set.scores"); fi
    done
    step merge "${parts[@]}" "$work/$system/$set.scores"
  done
  evaluate_systems "$set" "$data/$set.trials" --conditions "$data/$set.conditions"
done

gather
svtool summarise ${force:+--force} "$work/results.tsv" "$work/table4.md" --set 10sec
svtool summarise ${force:+--force} "$work/results.tsv" "$work/table5.md" --set=short3:{itv-itv,itv-tel,tel-tel,tel-mic,tel-itv}
cat "$work/table4.md" "$work/table5.md" >&2
cat "$work/results.tsv"
