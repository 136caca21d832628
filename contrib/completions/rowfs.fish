# Completes rowfs in fish. Commands, options and choices are read from --help.

for line in (rowfs --help | sed -nE '/^Commands:/,/^$/ s/^  ([a-z]+) +/\1 /p')
    echo $line | read -l command summary
    complete rowfs -f -a $command -d $summary \
        -n '__fish_use_subcommand; or test (commandline -opc)[2] = help'

    for line in (rowfs help $command)
        string match -qr '^  (-(?<short>.), )?--(?<long>[a-z-]+)(?<value> [^ a-z]+)? +(?<about>.*)' \
            -- $line; or continue
        set -l spec -l $long -d $about
        test -n "$short"; and set -a spec -s $short
        test -n "$value"; and set -a spec -r
        if string match -qr '^([a-z]+, )*[a-z]+ or [a-z]+$' -- $about
            set -a spec -f -a (string replace -ar ',| or' '' -- $about)
        end
        complete rowfs -n "contains -- $command (commandline -opc)[2]" $spec
    end
end
