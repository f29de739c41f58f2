#!/bin/sh
# Usage: inline.sh PAGE STYLE SCRIPT
# Prints the page with its style and script inside it. The page's security policy names both by
# their hashes, so nothing else in a report can ever run.
set -eu
page=$1 style=$2 script=$3

digest() {
    sha256sum <"$1" | cut -c1-64 | tr a-f A-F | basenc --base16 --decode | base64
}

sed -e "s|@STYLE_HASH@|$(digest "$style")|" -e "s|@SCRIPT_HASH@|$(digest "$script")|" "$page" |
    while IFS= read -r line; do
        case $line in
        *'<!--style-->') printf '<style>' && cat "$style" && echo '</style>' ;;
        *'<!--script-->') printf '<script>' && cat "$script" && echo '</script>' ;;
        *) printf '%s\n' "$line" ;;
        esac
    done
