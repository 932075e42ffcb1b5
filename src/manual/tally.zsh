#compdef tally
# Completion of tally. Its tables are generated, by src/manual/zsh.c.

local -a events subcommands specs
# @TABLES@

if [[ ($CURRENT == 2 || $words[2] == help) && $PREFIX != -* ]]; then
	_describe -t commands 'tally command' subcommands
	return
fi
if ((CURRENT > 2)); then
	shift words
	((CURRENT--))
fi
_arguments -s -S : $specs
