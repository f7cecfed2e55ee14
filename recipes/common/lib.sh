# shellcheck shell=bash disable=SC2034
# What every recipe starts with: its arguments, its settings, and the words `stage` and `run`.

set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=recipes/common/helper.sh
source "$root/recipes/common/helper.sh"
# shellcheck source=recipes/common/results.sh
source "$root/recipes/common/results.sh"

# From recipe.conf, by name. A repeated setting has a line for each value.
declare -A setting place_of_setting
# For each name of a kind of vector: its --kind, its model (ubm, tvm or mfa), and true or false.
declare -A kind_of extractor_of takes_beta

svtool() {
  if [[ -n ${SVTOOL_PYTHON:-} ]]; then "$SVTOOL_PYTHON" -P -m svtool "$@"; else command svtool "$@"; fi
}

die() {
  printf 'Error: %s\n' "$*" >&2
  exit 1
}

usage() {
  sed -n '2,/^$/s/^# \{0,1\}//p' "$0"
  cat <<'END'

Options:
  --stage N, --stop-stage N  run only the stages from, or up to, N
  --nj N                     jobs: threads here, or array tasks and workers on a cluster
  --cmd local|slurm|sge|pbs  where they run
  --conf DIR                 option files that override those of conf/ line by line, or a name in conf/
  --systems A,B              the systems to build; the results of others are kept
  --network FILE.onnx        also build systems on this pretrained network, as network-cosine and so on
  --dry-run                  print the commands that would run, and change nothing
  --allow-commands           run the entries of wav.scp that end in '|'
  --force                    replace files in WORK that the recipe did not make
END
}

absolute() { if [[ $1 == /* ]]; then printf %s "$1"; else printf %s "$PWD/$1"; fi; }

read_options() {
  first_stage=0 last_stage=99 cmd=local overrides='' network='' study='' dry_run=false
  systems=() paths=() helper_options=()
  while (($#)); do
    if [[ $1 == --*=* ]]; then set -- "${1%%=*}" "${1#*=}" "${@:2}"; fi
    case $1 in
      -h | --help) usage && exit ;;
      --allow-commands | --force) helper_options+=("$1") && shift && continue ;;
      --dry-run) dry_run=true helper_options+=("$1") && shift && continue ;;
      --stage | --stop-stage | --nj) [[ ${2:-} =~ ^[0-9]+$ ]] || die "$1 takes a number." ;;
      --cmd | --conf | --network | --systems | --study) (($# > 1)) || die "$1 takes a value. See --help." ;;
      --*) die "There is no option $1. See --help." ;;
      *) paths+=("$(absolute "$1")") && shift && continue ;;
    esac
    case $1 in
      --stage) first_stage=$((10#$2)) ;;
      --stop-stage) last_stage=$((10#$2)) ;;
      --nj) helper_options+=(--nj "$2") ;;
      --cmd) cmd=$2 ;;
      --conf) if [[ ! -d $2 && -d $root/conf/$2 ]]; then overrides=$root/conf/$2; else overrides=$(absolute "$2"); fi ;;
      --systems) IFS=', ' read -ra systems <<<"$2" ;;
      --network) if [[ $2 == hf:* ]]; then network=$2; else network=$(absolute "$2"); fi ;;
      --study) study=$2 ;;
    esac
    shift 2
  done
  [[ $cmd =~ ^(local|slurm|sge|pbs)$ ]] || die "--cmd is local, slurm, sge or pbs; not $cmd."
  [[ -z $overrides || -d $overrides ]] || die "--conf $overrides is not a folder."
  if ((${#systems[@]})); then some_systems=true; else some_systems=false; fi
}

# read_arguments "NAME... WORK" ARGUMENTS...: sets `paths` to the folders so named, and `corpus` to the
# first. A recipe that takes only WORK may have set a default for it.
read_arguments() {
  local names folder
  read -ra names <<<"$1"
  read_options "${@:2}"
  if ((${#paths[@]} == 0)) && [[ -n ${default_work:-} ]]; then paths=("$PWD/$default_work"); fi
  ((${#paths[@]} == ${#names[@]})) || die "This recipe takes ${names[*]}. See --help."
  for folder in "${paths[@]:0:${#paths[@]}-1}"; do [[ -d $folder ]] || die "$folder is not a folder."; done
  corpus=${paths[0]} work=${paths[-1]%/}
  data=$work/data feats=$work/feats stats=$work/stats
}

# use_conf NAME: sets `conf` to the recipe's folder in conf/, and checks it and that of --conf.
use_conf() {
  local file
  conf=$root/conf/$1
  [[ -z $study || $1 == *-$study ]] || die "This recipe has no --study $study. See --help."
  for file in "$root/conf" "$conf" ${overrides:+"$overrides" "$overrides/$1"}; do
    if [[ -f $file/cluster.conf ]]; then helper_options+=(--config "$file/cluster.conf"); fi
  done
  if [[ -n $overrides && -d $overrides/$1 ]]; then overrides+=/$1; fi
  helper_options+=("$work" "$conf" --cmd "$cmd" --stage "$first_stage" ${overrides:+--overrides "$overrides"})
  start_helper
  ask describe "$(cat "$0" && declare -f)"
  eval "$reply"
  if [[ -n $network ]]; then
    [[ $network == hf:* || -f $network ]] || die "--network $network is not a file."
    kind_of[network]=network extractor_of[network]=network
    if $some_systems && ! wanted 'network-*'; then die "--network has no effect unless --systems names one, such as network-plda."; fi
  elif wanted 'network-*'; then
    die "A system of a network needs --network FILE.onnx."
  fi
}

# use_settings NAME...: recipe.conf must have these settings, and no others.
use_settings() {
  local name
  for name in "${!setting[@]}"; do
    [[ " $* " == *" $name "* ]] || die "${place_of_setting[$name]}: there is no setting --$name. There are: $*."
  done
  for name in "$@"; do [[ -n ${setting[$name]+set} ]] || die "$conf/recipe.conf has no --$name."; done
}

# list_setting ARRAY NAME [PATTERN]: fills ARRAY from a setting that is a list, with commas or spaces.
list_setting() {
  local -n list=$1
  local item
  IFS=', ' read -ra list <<<"${setting[$2]//$'\n'/,}"
  for item in "${list[@]}"; do
    [[ $item =~ ^(${3:-.+})$ ]] || die "${place_of_setting[$2]}: --$2 cannot have '$item'."
  done
}

# stage N TITLE: whether this run includes stage N.
stage() {
  (($1 >= first_stage && $1 <= last_stage)) || return 1
  this_stage=$1
  if $dry_run; then echo "# Stage $1: $2"; else echo "Stage $1: $2" >&2; fi
}

# run [--into FILE] COMMAND...: runs a command now, or under --dry-run prints it.
#
# An svtool command is skipped if its output is current. Otherwise it is logged in WORK/log, follows
# --nj and --cmd, and reads the file of --conf after each of $conf. FILE takes a result, as JSON.
run() {
  if [[ $1 == svtool || $1 == --into ]]; then
    ask run "${this_stage:-0}" "$@" && printf %s "$reply"
  elif $dry_run; then
    echo "${@@Q}"
  else
    "$@"
  fi
}

# need [--into FILE] svtool ...: as `run`, but it leaves an output that the recipe's own stages make.
# So a command that you edit in run.sh holds for the loops that come after it.
need() { ask need "${this_stage:-0}" "$@" && printf %s "$reply"; }

# prepared PATH: whether stage 0 made it. A dry run that has no lists yet assumes so.
prepared() { [[ -e $1 ]] || { $dry_run && [[ ! -d $data ]]; }; }

# wanted PATTERN...: whether the name of any system of this run matches one of these globs.
wanted() {
  local system pattern
  for system in "${systems[@]}"; do
    # shellcheck disable=SC2053
    for pattern in "$@"; do if [[ $system == $pattern ]]; then return 0; fi; done
  done
  return 1
}

# uses MODEL: whether any system of this run has vectors of that model.
uses() {
  local system
  for system in "${systems[@]}"; do
    if [[ ${extractor_of[${system%%-*}]:-} == "$1" ]]; then return 0; fi
  done
  return 1
}

# held_out TRAINING EVALUATION: stops the recipe if the two data directories share a speaker.
held_out() {
  local name=${2#"$data"/}
  run --into "$work/held-out/${name//\//-}-of-${1##*/}.json" svtool validate-data "$1" --held-out "$2" --no-audio
}
