# Completion of tenure for fish. Load it with: tenure completion fish | source

function __tenure_ask
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l program (string replace --regex -- '^~/' $HOME/ $words[1])
    command --query -- $program; and command $program __suggest $words "$typed" 2>/dev/null
end

function __tenure_wants_files
    set -l lines (__tenure_ask)
    test "$lines[1]" = files
end

function __tenure_suggest
    set -l lines (__tenure_ask)
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l flag (string match --regex -- '^--[^=]*=' "$typed")
    set -l found $lines[2..]
    if test "$lines[1]" = directories
        set found (__fish_complete_directories (string replace --regex -- '^--[^=]*=' '' "$typed"))
    end
    string join \n -- "$flag"$found
end

complete --command tenure --erase
complete --command tenure --no-files --arguments '(__tenure_suggest)'
complete --command tenure --condition __tenure_wants_files --force-files
