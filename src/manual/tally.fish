# Completion of tally. Its tables are generated, by src/manual/fish.c.

# Prints the words of the measured command, and fails if the cursor is not in one.
function __tally_measured
    set -l words (commandline -opc) (commandline -ct)
    contains -- "$words[2]" $__tally_runners; or return 1
    set -l i 3
    while test $i -le (count $words)
        if contains -- -- $words[(math $i - 1)]; or not string match -q -- '-*' "$words[$i]"
            string join ' ' -- (string escape -n -- $words[$i..-1])
            return 0
        end
        contains -- "$words[2]:$words[$i]" $__tally_valued; and set i (math $i + 1)
        set i (math $i + 1)
    end
    return 1
end

# Whether the cursor is among the options of that command; with none, of tally itself.
function __tally_in
    set -l words (commandline -opc)
    test "$words[2]" = "$argv[1]"; and not __tally_measured >/dev/null
end

function __tally_events
    set -l before (string replace -r -- '^--[^=]*=' '' (commandline -ct) | string replace -r '[^,]*$' '')
    printf '%s\n' "$before"$__tally_event_names
end

complete -c tally -f
complete -c tally -n '__tally_measured >/dev/null' -a '(complete -C (__tally_measured))'
# @TABLES@
