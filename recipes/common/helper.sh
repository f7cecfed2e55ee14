# shellcheck shell=bash disable=SC2034,SC2154
# One `svtool recipe-helper` runs all of a recipe's svtool commands, because starting Python for each
# would take longer than most of them. svtool/cli/recipe_helper.py describes the requests.

# Replaces the shell that calls it, so that a signal for that shell reaches Python.
become_helper() {
  if [[ -n ${SVTOOL_PYTHON:-} ]]; then exec "$SVTOOL_PYTHON" -P -m svtool recipe-helper "${helper_options[@]}"; fi
  exec svtool recipe-helper "${helper_options[@]}"
}

start_helper() {
  coproc helper { become_helper; }
  helper_shell=$BASHPID helper_process=$!
  disown # or a plain `wait` in the recipe would wait for it
  trap 'stop_helper 129' HUP
  trap 'stop_helper 130' INT
  trap 'stop_helper 143' TERM
}

# stop_helper STATUS: lets it clean up and cancel its batch jobs, and exits.
stop_helper() {
  trap - HUP INT TERM
  kill "$helper_process" 2>/dev/null || true
  while kill -0 "$helper_process" 2>/dev/null; do sleep 0.1; done
  exit "$1"
}

send_request() {
  printf '%s\0' $# "$@" "$PWD"
  env -0
  printf '\0'
}

receive_reply() {
  local status
  { IFS= read -rd '' status && IFS= read -rd '' reply; } ||
    die "svtool stopped. If it gave no reason above, it may have been killed for want of memory."
  return "$status"
}

# ask WORDS...: sets `reply`, and fails if the request did. A subshell gets a helper of its own.
ask() {
  if ((BASHPID == helper_shell)) && [[ -n ${helper[1]:-} ]]; then
    send_request "$@" >&"${helper[1]}"
    receive_reply <&"${helper[0]}"
  else
    receive_reply < <(send_request "$@" | become_helper)
  fi
}
