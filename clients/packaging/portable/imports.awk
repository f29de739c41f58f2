# Turns what `nm --dynamic` says of the plugin into the C that imports.h declares.
BEGIN { print "#include \"imports.h\"" }

$1 == "U" {
    sub(/@.*/, "", $2)
    printf "void import_%s(void) __asm__(\"%s\");\n", $2, $2
    rows = rows sprintf("{\"%s\", import_%s},\n", $2, $2)
}

$3 == "evlib_uv" { printf "const size_t plugin_header_offset = 0x%s;\n", $1 }

END { printf "const plugin_import plugin_imports[] = {\n%s{0}};\n", rows }
