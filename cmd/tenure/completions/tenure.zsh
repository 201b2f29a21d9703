#compdef tenure
# Completion of tenure for zsh. Load it after compinit with: source <(tenure completion zsh)
# Or save it as _tenure in a directory of $fpath.

_tenure() {
  local program=${${(Q)words[1]}/#\~\//$HOME/}
  local -a lines described
  lines=("${(@f)$("$program" __suggest "${(@Q)words[1,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
  compset -P 1 '--*='
  case $lines[1] in
  files) _files ;;
  directories) _files -/ ;;
  words)
    described=(${${${lines[2,-1]}%$'\t'}/$'\t'/:})
    _describe tenure described
    ;;
  *) return 1 ;;
  esac
}

if [[ $funcstack[1] == _tenure ]]; then
  _tenure "$@"
else
  compdef _tenure tenure
fi
