/* Gives files to a fuzz target with no need of libFuzzer, and names each before it runs:
 * replay NAME FILE... */
#include "fuzz.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    Target *target = target_start(argv[1]);
    for (int i = 2; i < argc; i++) {
        g_autofree char *content = NULL;
        size_t size = 0;
        g_assert_true(g_file_get_contents(argv[i], &content, &size, NULL));
        puts(argv[i]);
        fflush(stdout);
        target((Bytes){(const uint8_t *)content, size});
    }
    return 0;
}
