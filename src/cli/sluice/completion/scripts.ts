// Each script hands the words up to the cursor to `sluice __complete`. The answer is the line `files`, or else the line
// `words` and a line for each candidate, with its description after a tab. Users save these scripts, so that stays so.

/** Bash also splits words at `=` and `:`, so they are joined again, and a reply is only the last piece. */
const BASH = `_sluice() {
  local rest=\${COMP_LINE:0:COMP_POINT} words=() word next at kind
  for ((at = 0; at <= COMP_CWORD; at++)); do
    next=\${rest#"\${rest%%[![:space:]]*}"}
    if ((at < COMP_CWORD)); then word=\${COMP_WORDS[at]}; else word=$next; fi
    if ((at > 0)) && [[ $next == "$rest" ]]; then words[-1]+=$word; else words+=("$word"); fi
    rest=\${next:\${#word}}
  done
  local typed=\${words[-1]%"$2"}
  COMPREPLY=()
  {
    read -r kind
    while IFS=$'\\t' read -r word _; do COMPREPLY+=("\${word#"$typed"}"); done
  } < <("\${1/#\\~\\//$HOME/}" __complete "\${words[@]:1}" 2>/dev/null)
  if [[ $kind != words ]]; then compopt -o default; fi
}
complete -F _sluice sluice
`;

const ZSH = `#compdef sluice
_sluice() {
  local -a answer
  answer=("\${(@f)$("\${\${(Q)words[1]}/#\\~\\//$HOME/}" __complete "\${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
  if [[ $answer[1] == words ]]; then
    answer=("\${(@)\${(@)answer[2,-1]//:/\\\\:}/$'\\t'/:}")
    _describe sluice answer
  else
    compset -P 1 '--*='
    _files
  fi
}
if [[ $funcstack[1] == _sluice ]]; then _sluice "$@"; else compdef _sluice sluice; fi
`;

const FISH = `function __sluice_has_words
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l program (string replace --regex '^~/' "$HOME/" -- $words[1])
    set -g __sluice_answer ($program __complete $words[2..] "$typed" 2>/dev/null)
    test "$__sluice_answer[1]" = words
end
complete --command sluice --erase
complete --command sluice --condition __sluice_has_words --no-files --arguments '$__sluice_answer[2..]'
`;

export const SCRIPTS: ReadonlyMap<string, string> = new Map(Object.entries({ bash: BASH, zsh: ZSH, fish: FISH }));
