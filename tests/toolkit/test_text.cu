#include "harness.cuh"

#include <cstring>
#include <vector>

__global__ void strings() {
    const char *text = "one two one";
    EXPECT(cul::strlen(text) == 11 && cul::strnlen(text, 4) == 4 && cul::strlen("") == 0);
    EXPECT(cul::strcmp("a", "ab") < 0 && cul::strcmp("\xe9", "z") > 0 &&
           cul::strcmp("a", "a") == 0);
    EXPECT(cul::strncmp(text, "once", 2) == 0 && cul::strncmp(text, "once", 3) > 0);
    EXPECT(cul::memcmp("a\0b", "a\0c", 3) < 0 && cul::memcmp("a", "b", 0) == 0);
    EXPECT(cul::memchr(text, 'w', 6) == text + 5 && cul::memchr(text, 'w', 5) == nullptr);
    EXPECT(cul::strchr(text, 'n') == text + 1 && cul::strchr(text, 0) == text + 11);
    EXPECT(cul::strrchr(text, 'n') == text + 9 && cul::strrchr(text, 'x') == nullptr);
    EXPECT(cul::strstr(text, "o o") == text + 6 && cul::strstr(text, "") == text);
    EXPECT(cul::strstr(text, "ones") == nullptr);
    char buffer[8];
    EXPECT(cul::strlcpy(buffer, text, 4) == 11 && cul::strcmp(buffer, "one") == 0);
    EXPECT(cul::strlcat(buffer, "23456", 8) == 8 && cul::strcmp(buffer, "one2345") == 0);
    cul::memmove(buffer + 1, buffer, 4);
    EXPECT(cul::strcmp(buffer, "oone245") == 0);
    cul::memmove(buffer, buffer + 2, 6);
    EXPECT(cul::strcmp(buffer, "ne245") == 0);
}

template <class... Arguments>
__device__ bool prints(const char *wanted, const char *pattern, Arguments... arguments) {
    char buffer[64];
    return format(buffer, sizeof buffer, pattern, arguments...) == cul::strlen(wanted) &&
           cul::strcmp(buffer, wanted) == 0;
}

__global__ void fixed_formats() {
    EXPECT(prints("100% x|  ab|a  |", "100%% %c|%4s|%-3.1s|", 'x', "ab", "ab"));
    EXPECT(
        prints("0x1f (null)", "%p %s", reinterpret_cast<int *>(31), static_cast<char *>(nullptr)));
    EXPECT(prints("ffffffff -1 255 1.5", "%x %d %d %g", -1, i8(-1), u8(255), f16(1.5f)));
    EXPECT(prints("%! %! %! %!", "%s %d %n %d", 1, 2.0, 3));
    EXPECT(prints("a%!", "a%"));
    char small[5] = "....";
    EXPECT(format(small, 3, "%d", 12345) == 5 && cul::memcmp(small, "12\0.", 4) == 0);
    EXPECT(format(nullptr, 0, "%5d", 1) == 5);
}

struct format_case {
    char pattern[16];
    char printed[400];
    u64 bits;
    u64 length;
    bool real;
};

__global__ void run_cases(format_case *cases) {
    format_case &c = cases[grid_thread_index()];
    c.length = c.real ? format(c.printed, sizeof c.printed, c.pattern, bit_cast<f64>(c.bits))
                      : format(c.printed, sizeof c.printed, c.pattern, i64(c.bits));
}

static format_case random_case(uint64_t *seed) {
    static const double specials[] = {0.0,
                                      -0.0,
                                      0.5,
                                      2.5,
                                      0.125,
                                      9.9999995,
                                      99999.5,
                                      1e-5,
                                      0.0001,
                                      5e-324,
                                      1.7976931348623157e308,
                                      INFINITY,
                                      -INFINITY,
                                      NAN};
    static const char *const flags[] = {"", "", "-", "0", "+", " ", "#", "+0", "-#"};
    static const char *const precisions[] = {"", "", ".0", ".1", ".3", ".17", ".40"};
    const auto pick = [&](u64 count) { return test_random(seed) % count; };
    format_case c = {};
    c.real = pick(3) != 0;
    c.bits = pick(9) == 0 ? 0 : test_random(seed) >> (c.real ? 0 : pick(64));
    if (c.real && pick(3) != 0) {
        const double value = pick(2) == 0 ? specials[pick(14)] : double(pick(2000000)) / 1024;
        std::memcpy(&c.bits, &value, sizeof value);
    }
    snprintf(c.pattern, sizeof c.pattern, "%%%s%s%s%s%c", flags[pick(9)], pick(2) == 0 ? "" : "14",
             precisions[pick(7)], c.real ? "" : "ll",
             c.real ? "feEgGF"[pick(6)] : "diuoxX"[pick(6)]);
    return c;
}

static bool agrees_with_the_c_library() {
    uint64_t seed = 1;
    std::vector<format_case> cases(8192);
    for (format_case &c : cases) {
        c = random_case(&seed);
    }
    const size_t bytes = cases.size() * sizeof(format_case);
    format_case *memory = device_array<format_case>(cases.size());
    TEST_ASSERT(cudaMemcpy(memory, cases.data(), bytes, cudaMemcpyHostToDevice) == cudaSuccess);
    launch(run_cases, u32(cases.size() / 64), 64, 0, memory);
    TEST_ASSERT(cudaMemcpy(cases.data(), memory, bytes, cudaMemcpyDeviceToHost) == cudaSuccess);
    int wrong = 0;
    for (const format_case &c : cases) {
        char wanted[sizeof c.printed];
        double value;
        std::memcpy(&value, &c.bits, sizeof value);
        const int length = c.real ? snprintf(wanted, sizeof wanted, c.pattern, value)
                                  : snprintf(wanted, sizeof wanted, c.pattern, c.bits);
        if ((u64(length) != c.length || std::strcmp(wanted, c.printed) != 0) && wrong++ < 20) {
            printf("%s gave \"%s\", and not \"%s\"\n", c.pattern, c.printed, wanted);
        }
    }
    return wrong == 0;
}

int main() {
    test_exit_without_driver();
    launch(strings, 1, 1, 0);
    launch(fixed_formats, 1, 1, 0);
    const bool agrees = agrees_with_the_c_library();
    return verdict() | int(!agrees);
}
