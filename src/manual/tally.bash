# shellcheck shell=bash
# Completion of tally, for bash-completion. Its tables are generated, by src/manual/bash.c.
# @TABLES@

_tally_words() {
	mapfile -t COMPREPLY < <(compgen -P "${2-}" -W "$1" -- "${cur#"${2-}"}")
}

_tally_offer() {
	case $1 in
	choices) _tally_words "$choices" ;;
	events) _tally_words "$events" "${cur%"${cur##*,}"}" ;;
	files) _filedir ;;
	folders) _filedir -d ;;
	processes) _pids ;;
	programs) mapfile -t COMPREPLY < <(compgen -c -- "$cur") ;;
	esac
}

# Hands over to the measured command, which starts at words[$1]. COMP_WORDS is also split at = and :
_tally_measured() {
	local IFS='' offset=0
	local before="${words[*]:0:$1}"
	while [[ $before ]]; do
		before=${before#"${COMP_WORDS[offset++]}"}
	done
	unset IFS
	_command_offset $offset
}

_tally() {
	# shellcheck disable=SC2034 # _init_completion sets split
	local cur prev words cword split commands events operands options kind choices i
	_init_completion -s -n : || return
	_tally_names
	_tally_command "${words[1]}"
	if [[ $cword == 1 || ${words[1]} == help ]] && [[ $cur != -* ]]; then
		_tally_words "$commands"
		return
	fi
	for ((i = 2; i <= cword; i++)); do
		if [[ $operands == command && (${words[i]} != -* || ${words[i - 1]} == --) ]]; then
			_tally_measured $i
			return
		fi
		_tally_option "${words[1]}" "${words[i]}" && ((i++))
	done
	if _tally_option "${words[1]}" "$prev"; then
		_tally_offer "$kind"
	elif [[ $cur == -* ]]; then
		_tally_words "$options"
	else
		_tally_offer "$operands"
	fi
}

complete -F _tally tally
