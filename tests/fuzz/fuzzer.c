/* The entry points for libFuzzer, which leaves options with two dashes to us:
 * fuzzer --target=NAME [LIBFUZZER-ARGUMENT...] */
#include "fuzz.h"

#define TARGET_OPTION "--target="

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static Target *target;

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    g_assert_true(*argc > 1 && g_str_has_prefix((*argv)[1], TARGET_OPTION));
    target = target_start((*argv)[1] + strlen(TARGET_OPTION));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    target((Bytes){bytes, size});
    return 0;
}
