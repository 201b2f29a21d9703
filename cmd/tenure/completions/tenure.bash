# Completion of tenure for bash. Load it with: eval "$(tenure completion bash)"

_tenure() {
  # bash splits words at = and : too, so join the pieces that no space parts.
  local rest=${COMP_LINE:0:COMP_POINT} words=() piece i
  for ((i = 0; i <= COMP_CWORD; i++)); do
    if [[ $i -eq 0 || $rest == [[:space:]]* ]]; then
      rest=${rest#"${rest%%[![:space:]]*}"}
      words+=("")
    fi
    piece=${rest:0:${#COMP_WORDS[i]}}
    words[${#words[@]} - 1]+=$piece
    rest=${rest:${#piece}}
  done

  local kind word
  COMPREPLY=()
  {
    read -r kind
    while read -r word _; do COMPREPLY+=("$word"); done
  } < <("${1/#\~\//$HOME/}" __suggest "${words[@]}" 2>/dev/null)

  # bash 3 has no compopt, and offers files whenever there is no word.
  case $kind in
  words) compopt +o default 2>/dev/null ;;
  directories) compopt +o default -o dirnames 2>/dev/null ;;
  esac
  return 0
}

complete -o default -F _tenure tenure
