# Completes rowfs in bash. Commands, options and choices are read from --help.

_rowfs() {
    local rowfs=${COMP_WORDS[0]/#\~/$HOME} word=$2 option=$3 words=
    [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}

    if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
        words=$("$rowfs" --help | sed -nE '/^Commands:/,/^$/ s/^  ([a-z]+) .*/\1/p')
    elif [[ $word == -* ]]; then
        words=$("$rowfs" help "${COMP_WORDS[1]}" 2>/dev/null |
            sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p')
    elif [[ $option =~ ^--[a-z-]+$ ]]; then
        words=$("$rowfs" help "${COMP_WORDS[1]}" 2>/dev/null |
            sed -nE "s/^  $option [A-Z]+ +(([a-z]+, )*[a-z]+) or ([a-z]+)$/\1 \3/p" | tr -d ,)
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _rowfs rowfs
