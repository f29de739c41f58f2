/* Puts a file into the program, which needs no file beside it. */
#pragma once

/* At file scope, defines `const char name[]` as the file's bytes and a NUL, and `name##_end` as
 * the address of that NUL. `path` is relative to the top of the tree or to the build directory,
 * and the Makefile must list it as a prerequisite of the object. */
#define WK_EMBED(name, path)                                                                       \
    __asm__(".pushsection .rodata\n.balign 16\n" #name ":\n.incbin \"" path "\"\n" #name           \
            "_end:\n.byte 0\n.popsection");                                                        \
    extern const char(name)[] __attribute__((visibility("hidden")));                               \
    extern const char name##_end[] __attribute__((visibility("hidden")))
