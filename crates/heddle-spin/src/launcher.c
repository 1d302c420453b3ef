/* Written by Heddle. It holds a model, and hands it back to Heddle with this build's macros. */

#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SPELLING(value) #value
#define VALUE(macro) SPELLING(macro)

static const char *const command[] = {
@COMMAND@
};

static const char *const model[] = {
@MODEL@
};

#define COUNT(array) (sizeof array / sizeof *array)

int main(int argc, char **argv) {
    const char **arguments = (const char **) calloc(COUNT(command) + (size_t) argc + 1, sizeof *arguments);
    FILE *input = tmpfile();
    size_t used, i;

    for (i = 0; input && i < COUNT(model); i++) {
        fputs(model[i], input);
    }
    if (!arguments || !input || fflush(input) || ferror(input) || lseek(fileno(input), 0, SEEK_SET)
        || dup2(fileno(input), 0) < 0) {
        perror("pan: cannot hand over the model");
        return 2;
    }
    for (used = 0; used < COUNT(command); used++) {
        arguments[used] = command[used];
    }
    for (i = 1; i < (size_t) argc; i++) {
        arguments[used++] = argv[i];
    }
    execv(command[0], (char *const *) (void *) arguments);
    fputs("pan: cannot start ", stderr);
    perror(command[0]);
    return 2;
}
